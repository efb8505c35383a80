import { MAX_ENTRIES, type ReportEntry, type TestReport } from '../report.ts';

const BINARY = /^ +(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$/;
const TEST = /^test (.+?)(?: - should panic)? \.\.\.(?: (.*))?$/;
const OUTCOME = /^(ok|FAILED|ignored)\b/;
const UNCOMPILED = /^error: could not compile `([^`]+)`(?: \(([^)]+)\))?/;
const STATUSES = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' } as const;

/** Reads the output of `cargo test`. Stable Rust has no format for machines. */
export class CargoReader {
  private readonly report: TestReport = [];
  private scope: string[] = [];
  /** After its tests, a test binary prints the output of those that failed, and then their names. */
  private section: 'outside' | 'tests' | 'failures' = 'outside';
  /** The tests whose outcome is not on their own line, because a test printed something in between. */
  private readonly undecided = new Map<string, ReportEntry>();
  private announced = 0;

  read(line: string): void {
    if (this.report.length + this.undecided.size >= MAX_ENTRIES) return;
    const binary = BINARY.exec(line);
    if (binary) {
      this.endBinary();
      this.scope = binary[3] ? [binary[3]] : [binary[2] ?? '', binary[1] ?? ''];
    } else if (this.section === 'outside') this.readOutside(line);
    else if (line.startsWith('test result: ')) this.readSummary(line);
    else if (line === 'failures:' || line === 'successes:') this.section = 'failures';
    else if (this.section === 'tests') this.readTest(line);
    else {
      const failed = line.startsWith('    ') && this.undecided.get(line.slice(4));
      if (failed) failed.status = 'failed';
    }
  }

  end(): TestReport {
    this.endBinary();
    return this.report;
  }

  private readOutside(line: string): void {
    const announced = /^running (\d+) tests?$/.exec(line);
    if (announced) {
      this.section = 'tests';
      this.announced = Number(announced[1]);
    }
    const [, crate, target] = UNCOMPILED.exec(line) ?? [];
    if (crate) this.report.push({ scope: [crate, target ?? ''], titles: [], status: 'error' });
  }

  private readTest(line: string): void {
    const [, name, rest = ''] = TEST.exec(line) ?? [];
    if (!name) return;
    const titles = [name.replace(/ ?\(line \d+\)/, '')];
    const outcome = OUTCOME.exec(rest)?.[1] as keyof typeof STATUSES | undefined;
    if (outcome) this.report.push({ scope: this.scope, titles, status: STATUSES[outcome] });
    else this.undecided.set(name, { scope: this.scope, titles, status: 'passed' });
  }

  private readSummary(line: string): void {
    const [, passed, failed, ignored] = /(\d+) passed; (\d+) failed; (\d+) ignored/.exec(line) ?? [];
    // A test that runs another test binary can print that binary's summary.
    if (Number(passed) + Number(failed) + Number(ignored) !== this.announced && this.section === 'failures')
      return;
    for (const entry of this.undecided.values()) this.report.push(entry);
    this.section = 'outside';
    this.undecided.clear();
  }

  /** A binary that printed no summary has crashed or exited early. */
  private endBinary(): void {
    if (this.section !== 'outside' && this.scope.length > 0)
      this.report.push({ scope: this.scope, titles: [], status: 'error' });
    this.section = 'outside';
    this.undecided.clear();
  }
}
