import { oneLine } from '../text.ts';
import type { ReviewFinding } from '../verification/review/review.ts';

export type MergedFinding = ReviewFinding & { reviewers: string[] };

const wordsOf = ({ title }: ReviewFinding): Set<string> =>
  new Set(title.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu));

/**
 * Two findings are duplicates if they are in the same file and have the same title, or the same line and
 * mostly the same words.
 */
export function isDuplicate(a: ReviewFinding, b: ReviewFinding): boolean {
  if (a.file !== b.file) return false;
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const shared = [...ours].filter((word) => theirs.has(word)).length;
  return (
    a.title.toLowerCase() === b.title.toLowerCase() ||
    (a.line === b.line && shared > Math.max(ours.size, theirs.size) / 2)
  );
}

/**
 * Merges the reviewers' findings, most severe first. A duplicate is listed once, with the highest severity
 * that it was given.
 */
export function mergeFindings(
  reviews: readonly { reviewer: string; findings: readonly ReviewFinding[] }[],
): MergedFinding[] {
  const merged: MergedFinding[] = [];
  const all = reviews.flatMap(({ reviewer, findings }) => findings.map((finding) => ({ reviewer, finding })));
  for (const { reviewer, finding } of all.sort((a, b) =>
    a.finding.severity.localeCompare(b.finding.severity),
  )) {
    const duplicate = merged.find((other) => isDuplicate(other, finding));
    if (!duplicate) merged.push({ ...finding, reviewers: [reviewer] });
    else if (!duplicate.reviewers.includes(reviewer)) duplicate.reviewers.push(reviewer);
  }
  return merged;
}

/** The title of the task that a pipeline adds to fix a finding. */
export const fixTitleOf = ({ title }: ReviewFinding): string =>
  `Fix ${oneLine(title, 150).replace(/[`*_~[\]<>]/g, '')}`;

/** What each reviewer of a branch looks for. */
export const LENSES: Record<string, string> = {
  security:
    'security: injection, authentication and authorisation, secrets, unsafe defaults, and input that is trusted',
  performance:
    'performance: work that grows faster than its input, queries in loops, blocking calls, and leaks',
  architecture:
    "architecture: fit with the project's structure, duplication, coupling, and code that nothing calls",
  requirements:
    'the requirements: whether all that the PRD and the finished tasks ask for is really there, and reachable by its users',
};

const LANGUAGES: [string, RegExp][] = [
  ['typescript', /\.[cm]?tsx?$/],
  ['javascript', /\.[cm]?jsx?$/],
  ['python', /\.py$/],
  ['go', /\.go$/],
  ['rust', /\.rs$/],
  ['java', /\.(?:java|kt)$/],
];

/** The fixed reviewers, and one for each of the two languages that most of the changed files are in. */
export function reviewersFor(paths: readonly string[]): string[] {
  const counts = LANGUAGES.map(([name, files]) => ({
    name,
    count: paths.filter((path) => files.test(path)).length,
  }));
  const languages = counts.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count);
  return [...Object.keys(LENSES), ...languages.slice(0, 2).map(({ name }) => name)];
}
