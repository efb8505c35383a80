import type { ReportEntry, TestReport } from './report.ts';

/** Removes the separators and escapes, which differ between reporters. */
const simplify = (text: string): string => text.replace(/[\s>›:#\\]+/g, '');

/** The ways in which another reporter may name a test: by its last titles, with or without its file. */
function aliasesOf({ scope, titles }: ReportEntry): string[] {
  const path = [...scope, ...titles];
  const file = scope.at(-1)?.split('/') ?? [];
  const fromFolders = file.map((_, at) => [file.slice(at).join('/'), ...titles]);
  return [...path.map((_, at) => path.slice(at)), ...fromFolders].map((parts) => simplify(parts.join('')));
}

/**
 * Joins the reports of several sources, given with the most exact source first. A runner can report its tests
 * to several sources under different names. So a report is left out if an earlier source has most of its
 * tests. Comparing whole reports keeps a test that only shares its title with a test of another runner.
 */
export function mergeSources(sources: TestReport[][]): TestReport {
  let merged: TestReport = [];
  for (const reports of sources.filter((source) => source.some((report) => report.length > 0))) {
    const known = new Set(merged.flatMap(aliasesOf));
    const hasErrors = merged.some(({ status }) => status === 'error');
    const isKnown = ({ titles }: ReportEntry): boolean => known.has(simplify(titles.at(-1) ?? ''));
    const repeatsEarlier = (report: TestReport): boolean => {
      const tests = report.filter(({ status }) => status !== 'error');
      if (tests.length === 0) return hasErrors;
      return tests.filter(isKnown).length * 2 > tests.length;
    };
    merged = merged.concat(reports.filter((report) => !repeatsEarlier(report)).flat());
  }
  return merged;
}
