import type { ReportEntry } from '../report.ts';

/** The first group of each pattern names the module, task or project. */
const BUILD_ERRORS = [
  /^\[ERROR\] Failed to execute goal \S+:(?:compile|test-?[cC]ompile) \(\S+\) on project ([^\s:]+)/,
  /^Execution failed for task '(\S*:compile\w+)'/,
  /: error (?:CS|FS|BC)\d+: .* \[([^[\]]+\.(?:cs|fs|vb)proj)(?:::[^\]]*)?\]$/,
];

/**
 * Reads a line in which Maven, Gradle or MSBuild says that a module does not compile. Such a module writes no
 * report, so its tests would otherwise seem to have been removed.
 */
export function buildErrorIn(line: string): ReportEntry | undefined {
  for (const pattern of BUILD_ERRORS) {
    const module = pattern.exec(line)?.[1];
    if (module) return { scope: [module], titles: [], status: 'error' };
  }
  return undefined;
}
