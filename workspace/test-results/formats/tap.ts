import { lineTypes, type Parser, Result } from 'tap-parser';
import { isScriptName, MAX_ENTRIES, type ReportEntry, type TestReport } from '../report.ts';

const LOOKS_LIKE_TAP = /^(?:ok\b|not ok\b|\d+\.\.\d|TAP version |Bail out!|#|\}$)/;
/** The summary of a package in the output of `go test`. */
const GO_SUMMARY = /^ok\s*\t/;
const MAX_INDENT = 80;

/** The output of one TAP producer. */
class TapDocument {
  hasVersion = false;
  planned: number | null = null;
  /** The number of test points at the top level. */
  count = 0;
  /** The entries at each level of indentation. The next test point at a lower level is their parent. */
  readonly levels: TestReport[] = [[]];
  /** The test points that end with `{`, which come before their subtests. */
  readonly opened: { indent: number; point: Result }[] = [];
  /** tape names each test in a comment, and prints a test point for each assertion. */
  style: 'unknown' | 'tape' | 'plain' = 'unknown';
  tapeTitle: string | null = null;
}

/**
 * Finds the TAP documents among the lines of a log. tap-parser reads each line, but its `Parser` expects a
 * single document and keeps every comment and diagnostic in memory.
 */
export class TapReader {
  private readonly reports: TestReport[] = [];
  private document = new TapDocument();
  private total = 0;
  /** The last test point, while a YAML block can still follow it. */
  private last: { indent: number; entries: TestReport; entry: ReportEntry | undefined } | null = null;
  private yamlIndent: number | null = null;

  read(line: string): void {
    const text = line.trimStart();
    const indent = line.length - text.length;
    if (this.readYaml(text, indent)) return;
    if (!LOOKS_LIKE_TAP.test(text) || indent > MAX_INDENT || this.total >= MAX_ENTRIES) return;
    const point = GO_SUMMARY.test(text) ? null : lineTypes.testPoint?.exec(`${text}\n`);
    if (point) this.readPoint(new Result(point, { fullname: '' } as Parser), indent);
    else if (text === '}') this.closeBlock(indent);
    else if (indent === 0) this.readTopLevel(text);
  }

  end(): TestReport[] {
    this.startDocument();
    return this.reports;
  }

  private startDocument(): void {
    const { hasVersion, planned, levels, style } = this.document;
    const entries = (levels[0] ?? []).flatMap((entry): TestReport => {
      const isFile = hasVersion && style !== 'tape' && entry.titles.length === 1;
      if (!isFile || !isScriptName(entry.titles[0] ?? '')) return [entry];
      return entry.status === 'failed' || entry.status === 'error' ? [{ ...entry, status: 'error' }] : [];
    });
    // Lines that start with "ok" are TAP only if they come with a version or a plan.
    if ((hasVersion || planned !== null) && entries.length > 0) this.reports.push(entries);
    else this.total -= levels.flat().length;
    this.document = new TapDocument();
  }

  /** Returns whether the line is part of the YAML block of a test point. */
  private readYaml(text: string, indent: number): boolean {
    if (this.yamlIndent === null) {
      if (text === '---' && this.last && indent > this.last.indent) this.yamlIndent = indent;
      else this.last = null;
      return this.yamlIndent !== null;
    }
    const isInside = indent >= this.yamlIndent || text === '';
    const { entries, entry } = this.last ?? {};
    // Only this line distinguishes an empty suite of node:test from a test.
    if (indent === this.yamlIndent && text === "type: 'suite'" && entry && entries?.at(-1) === entry) {
      if (entry.status === 'failed') entry.status = 'error';
      else entries.pop();
    }
    if (!isInside || (indent === this.yamlIndent && text === '...')) this.yamlIndent = this.last = null;
    return isInside;
  }

  private readTopLevel(text: string): void {
    const plan = lineTypes.plan?.exec(`${text}\n`);
    if (lineTypes.version?.test(`${text}\n`)) {
      this.startDocument();
      this.document.hasVersion = true;
    } else if (plan) {
      const { planned, count, hasVersion } = this.document;
      if (planned !== null || (!hasVersion && count !== Number(plan[2]))) this.startDocument();
      this.document.planned = Number(plan[2]);
    } else if (text.startsWith('Bail out!')) {
      this.document.levels[0]?.push({ scope: [], titles: ['Bail out!'], status: 'error' });
      this.startDocument();
    } else if (text.startsWith('#')) this.readComment(text.slice(1).trim());
  }

  private readComment(comment: string): void {
    const { document } = this;
    if (comment.startsWith('Subtest')) document.style = 'plain';
    else if (document.style === 'unknown' && document.hasVersion && document.planned === null)
      document.style = 'tape';
    if (document.style !== 'tape' || document.planned !== null) return;
    const skipped = /^(?:SKIP|TODO) (.*)/.exec(comment)?.[1];
    document.tapeTitle = skipped ?? comment;
    if (skipped) this.add(0, { scope: [], titles: [skipped], status: 'skipped' });
  }

  private readPoint(point: Result, indent: number): void {
    const { count, planned, hasVersion } = this.document;
    if (indent === 0) {
      const restarts = point.id === 1 && count > 0 && !hasVersion;
      if (restarts || (planned !== null && count >= planned)) this.startDocument();
      this.document.count++;
    }
    if (this.document.style === 'unknown') this.document.style = 'plain';
    if (point.buffered) {
      this.total++;
      this.document.opened.push({ indent, point });
    } else this.addPoint(point, indent);
  }

  private closeBlock(indent: number): void {
    const block = this.document.opened.at(-1);
    if (block?.indent !== indent) return;
    this.document.opened.pop();
    this.addPoint(block.point, indent);
  }

  private addPoint(point: Result, indent: number): void {
    const { levels, style, tapeTitle } = this.document;
    const status = point.skip || point.todo ? 'skipped' : point.ok ? 'passed' : 'failed';
    // `bats --timing` adds a duration to each name.
    const title = style === 'tape' ? (tapeTitle ?? '') : point.name.replace(/ in \d+ms$/, '');
    const children = levels.splice(indent + 1).flat();
    const previous = levels[indent]?.at(-1);
    let entry: ReportEntry | undefined;
    if (style === 'tape' && previous?.titles[0] === title) {
      if (status === 'failed') previous.status = status;
    } else if (children.length === 0) entry = this.add(indent, { scope: [], titles: [title], status });
    else {
      this.total -= children.length;
      for (const child of children) this.add(indent, { ...child, titles: [title, ...child.titles] });
      const isExplained = children.some((child) => child.status === 'failed' || child.status === 'error');
      if (status === 'failed' && !isExplained)
        this.add(indent, { scope: [], titles: [title], status: 'error' });
    }
    this.last = { indent, entries: levels[indent] ?? [], entry };
  }

  private add(indent: number, entry: ReportEntry): ReportEntry {
    this.total++;
    this.document.levels[indent] ??= [];
    this.document.levels[indent].push(entry);
    return entry;
  }
}
