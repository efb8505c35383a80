import * as z from 'zod';

const counts = z.record(z.string(), z.number());
const summary = z.object({
  total: z.object({ lines: z.object({ covered: z.number(), total: z.number() }) }),
});
const detailed = z.record(z.string(), z.object({ s: counts }));

const percent = (covered: number, total: number): number | undefined =>
  total > 0 ? (100 * covered) / total : undefined;
const percentHit = (hits: readonly number[]): number | undefined =>
  percent(hits.filter((count) => count > 0).length, hits.length);

function istanbul(text: string): number | undefined {
  try {
    const data: unknown = JSON.parse(text);
    const lines = summary.safeParse(data).data?.total.lines;
    return lines
      ? percent(lines.covered, lines.total)
      : percentHit(Object.values(detailed.parse(data)).flatMap(({ s }) => Object.values(s)));
  } catch {
    return undefined;
  }
}

function lcov(text: string): number | undefined {
  const numbers = (pattern: RegExp): number[] =>
    [...text.matchAll(pattern)].map(([, count]) => Number(count));
  const sum = (pattern: RegExp): number => numbers(pattern).reduce((total, count) => total + count, 0);
  return percentHit(numbers(/^DA:\d+,(\d+)/gm)) ?? percent(sum(/^LH:(\d+)/gm), sum(/^LF:(\d+)/gm));
}

function cobertura(text: string): number | undefined {
  const [root = ''] = /<coverage\s[^>]*>/.exec(text) ?? [];
  const rate = /\sline-rate=["']([\d.]+)/.exec(root)?.[1];
  // Cobertura reports a rate of 1 when there are no lines at all.
  return rate === undefined || /\slines-valid=["']0["']/.test(root) ? undefined : Number(rate) * 100;
}

/**
 * Reads the line coverage percentage from an lcov, Istanbul or Cobertura report. Returns undefined if the
 * report covers no code.
 */
export function readCoverage(report: string): number | undefined {
  const text = report.trim();
  return text.startsWith('{') ? istanbul(text) : text.startsWith('<') ? cobertura(text) : lcov(text);
}
