import { MAX_ENTRIES, type ReportEntry, type TestReport } from '../report.ts';

/** A tool that runs the scripts of several packages at once starts each line with the package's name. */
const BANNER = /^(|.*[:|\]] )bun test v\d+\.\d+/;
const FILE = /^(?:::group::)?(.+[._](?:test|spec)\.[cm]?[jt]sx?):$/;
/** With colours, Bun prints a symbol in place of each word. A test's own output may precede the word. */
const TEST = /(?:\((pass|fail|skip|todo)\)|^([✓✗»✎])) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$/;
const STATUSES: Record<string, ReportEntry['status']> = {
  pass: 'passed',
  '✓': 'passed',
  fail: 'failed',
  '✗': 'failed',
};

interface BunRun {
  entries: TestReport;
  /** Undefined before the first file, and in the summary, which repeats the tests that did not pass. */
  file?: string | undefined;
}

/** Reads the output of `bun test`. Bun writes JUnit XML only if its command or its settings file says so. */
export class BunReader {
  private readonly runs: BunRun[] = [];
  private readonly runningByPrefix = new Map<string, BunRun>();
  private count = 0;

  read(line: string): void {
    if (this.count + this.runs.length >= MAX_ENTRIES) return;
    const started = line.includes('bun test v') ? BANNER.exec(line)?.[1] : undefined;
    if (started !== undefined && !this.runningByPrefix.has(started)) {
      const run = { entries: [] };
      this.runs.push(run);
      this.runningByPrefix.set(started, run);
      return;
    }
    for (const [prefix, run] of this.runningByPrefix)
      if (line.startsWith(prefix) && this.readInRun(run, line.slice(prefix.length)) === 'ended')
        this.runningByPrefix.delete(prefix);
  }

  end(): TestReport {
    return this.runs.flatMap(({ entries }) => entries);
  }

  private readInRun(run: BunRun, line: string): 'ended' | undefined {
    if (/^Ran \d+ tests? across \d+ files?\./.test(line)) return 'ended';
    const passed = /^ *(\d+) pass$/.exec(line)?.[1];
    // Bun can be told to print only failures. The tests that pass would then seem to be missing.
    if (Number(passed) > 0 && !run.entries.some(({ status }) => status === 'passed')) run.entries = [];
    if (/^\d+ tests? (?:skipped|todo|failed):$/.test(line)) run.file = undefined;
    run.file = FILE.exec(line)?.[1] ?? run.file;
    if (!run.file) return undefined;
    const [, word, symbol, name] = TEST.exec(line) ?? [];
    const scope = [run.file];
    if (name !== undefined)
      this.add(run, {
        scope,
        titles: name.split(' > '),
        status: STATUSES[word ?? symbol ?? ''] ?? 'skipped',
      });
    else if (line === '# Unhandled error between tests')
      this.add(run, { scope, titles: [], status: 'error' });
    return undefined;
  }

  private add(run: BunRun, entry: ReportEntry): void {
    run.entries.push(entry);
    this.count++;
  }
}
