import type { TestResults } from '../../domain/verification/checks/test-results.ts';

/** The result of one test. The status `error` marks a file, suite or package that failed outside its tests. */
export interface ReportEntry {
  /** The file, class or package that holds the test, where the runner gives it. */
  scope: string[];
  /** The titles of the enclosing suites, then the test's own title. */
  titles: string[];
  status: TestResults['tests'][number]['status'] | 'error';
}

/** The entries of one report file, or of one runner's output. */
export type TestReport = ReportEntry[];

/** The most entries to keep from one source. The limit bounds memory when a check prints without end. */
export const MAX_ENTRIES = 500_000;

export const nameOf = ({ scope, titles }: ReportEntry): string =>
  [...scope, ...titles].filter(Boolean).join(' > ') || '(unnamed)';

/**
 * In TAP and JUnit XML, node:test and Vitest report a file as a test if the file has no tests or does not load.
 */
export const isScriptName = (title: string): boolean => /^\S+\.[cm]?[jt]sx?$/.test(title);
