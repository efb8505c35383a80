import type { ReportEntry } from '../report.ts';

const RESULT = /^ *\d+\/\d+ Test +#\d+: (.+?) \.+(?: +|[\w ]*\*\*\*)(\w+)(.*) sec$/;

/** Reads the line that CTest prints when a test ends. */
export function ctestResultIn(line: string): ReportEntry | undefined {
  const [, name, outcome, rest = ''] = (line.includes(' Test ') && RESULT.exec(line)) || [];
  if (name === undefined) return undefined;
  const isSkipped = outcome === 'Skipped' || rest.includes('(Disabled)');
  return {
    scope: [],
    titles: [name],
    status: outcome === 'Passed' ? 'passed' : isSkipped ? 'skipped' : 'failed',
  };
}
