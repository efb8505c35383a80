import type { TestResults } from '../../domain/verification/test-results.ts';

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

/** Returns the variables to add to a check's environment so that its test runners report each test. */
export function prepareReporters(_reportsDir: string, _env: NodeJS.ProcessEnv): Record<string, string> {
  return {};
}

/** Reads the result of each test that a check ran, or returns null if the check reported none. */
export async function readTestResults(_check: FinishedCheck): Promise<TestResults | null> {
  return null;
}
