import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { TestResults } from '../../domain/verification/checks/test-results.ts';
import { buildErrorIn } from './formats/build-errors.ts';
import { BunReader } from './formats/bun.ts';
import { CargoReader } from './formats/cargo.ts';
import { ctestResultIn } from './formats/ctest.ts';
import { readRecords } from './formats/records.ts';
import { TapReader } from './formats/tap.ts';
import { forEachLine } from './lines.ts';
import { mergeSources } from './merge.ts';
import { MAX_ENTRIES, nameOf, type TestReport } from './report.ts';
import { readReportFiles } from './report-files.ts';

export interface FinishedCheck {
  /** The folder that was given to `prepareReporters`. */
  reportsDir: string;
  /** The path of the file that holds the check's output. */
  log: string;
  /** The root of the checkout. */
  worktree: string;
  /** The untracked and ignored paths after the check, relative to `worktree`. Folders end with a slash. */
  reportFiles: string[];
}

const compare = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/**
 * Reads the result of each test that a check ran, sorted by name. Returns null if the check reported neither a
 * test nor a file that failed to load.
 */
export async function readTestResults(check: FinishedCheck): Promise<TestResults | null> {
  const worktree = resolve(check.worktree);
  // The longer path comes first, because on macOS /private/tmp/x contains /tmp/x.
  const roots = [worktree, await realpath(worktree).catch(() => worktree)].sort(
    (a, b) => b.length - a.length,
  );
  const cargo = new CargoReader();
  const bun = new BunReader();
  const tap = new TapReader();
  const buildErrors: TestReport = [];
  const ctest: TestReport = [];
  await forEachLine(check.log, (line) => {
    const error = buildErrors.length < MAX_ENTRIES && buildErrorIn(line);
    if (error) buildErrors.push(error);
    const result = ctest.length < MAX_ENTRIES && ctestResultIn(line);
    if (result) ctest.push(result);
    cargo.read(line);
    bun.read(line);
    tap.read(line);
  });
  const files = await readReportFiles(worktree, check.reportFiles);
  const requested = await readReportFiles(check.reportsDir, ['junit/']);
  const records = await readRecords(check.reportsDir, roots);

  const tests: TestResults['tests'] = [];
  const errors = new Set<string>();
  const exact = [records, cargo.end(), bun.end(), ctest, buildErrors, ...requested.xml];
  for (const entry of mergeSources([exact, files.xml, files.tap, tap.end()])) {
    const name = roots.reduce(
      (text, root) => text.replaceAll(`${root}/`, '').replaceAll(root, '.'),
      stripVTControlCharacters(nameOf(entry)),
    );
    if (entry.status === 'error') errors.add(name);
    else tests.push({ name, status: entry.status });
  }
  if (tests.length === 0 && errors.size === 0) return null;
  tests.sort((a, b) => compare(a.name, b.name) || compare(a.status, b.status));
  return { tests, errors: [...errors].sort() };
}
