import { shorten } from '../text.ts';

export const STRATEGIES = ['verbatim', 'sliding-window', 'summary'] as const;

/** The entries of a progress log. An indented line belongs to the entry above it. */
export function entriesOf(progress: string): string[] {
  return progress
    .split(/\r?\n(?=\S)/)
    .map((entry) => shorten(entry.replace(/\s*\n\s*\n/g, '\n').trim(), 1200))
    .filter((entry) => entry !== '' && !/^\uFEFF?# /.test(entry));
}

/** What may be cut from a prompt, first what is missed least. The task, its checks and what failed are not here. */
const EXPENDABLE = ['summary', 'learnings', 'progress', 'objective', 'approach'];
/** Less of a part than this is of no use. */
const LEAST_KEPT = 200;

/** Cuts parts of a view until it renders within a budget. Returns how many characters each lost. */
export function fitPrompt(
  view: Record<string, unknown>,
  render: (view: Record<string, unknown>) => string,
  budget: number,
): { text: string; view: Record<string, unknown>; omitted: Record<string, number> } {
  const fitted = { ...view };
  const omitted: Record<string, number> = {};
  let text = render(fitted);
  for (const name of EXPENDABLE) {
    const part = fitted[name];
    const excess = text.length - budget;
    if (excess <= 0 || typeof part !== 'string' || part === '') continue;
    const room = part.length - excess < LEAST_KEPT ? 0 : part.length - excess;
    // Of a log it is the end that matters.
    const kept = room === 0 ? '' : name === 'progress' ? part.slice(-room) : shorten(part, room);
    fitted[name] = kept;
    omitted[name] = part.length - kept.length;
    text = render(fitted);
  }
  return { text, view: fitted, omitted };
}

export const TIERS = ['simple', 'medium', 'complex'] as const;
export type Tier = (typeof TIERS)[number];

/** By the task's size, and one tier up for each attempt that has failed. */
export function tierOf(points: number, attempt: number): Tier {
  return TIERS[(points <= 1 ? 0 : points < 4 ? 1 : 2) + attempt - 1] ?? 'complex';
}

export interface Learning {
  path: string;
  problem: string;
  cause: string;
  fix: string;
  tags: string[];
}

const COMMON = new Set(
  'the and for with that this from into when was were are not add use its has task check exited status project'.split(
    ' ',
  ),
);
const termsOf = (text: string): Set<string> =>
  new Set(
    (text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [])
      .filter((word) => !COMMON.has(word))
      .map((word) => word.replace(/(?<=...)s$/, '')),
  );

/** Those that share a word with the text, best first. A word that few learnings have counts for more. */
export function rankLearnings(learnings: readonly Learning[], about: string): Learning[] {
  const documents = learnings.map((learning) => ({
    learning,
    terms: termsOf([learning.problem, learning.cause, learning.fix, ...learning.tags].join(' ')),
  }));
  const weights = [...termsOf(about)].map((term) => {
    const holders = documents.filter(({ terms }) => terms.has(term)).length;
    return { term, weight: Math.log(1 + documents.length / Math.max(holders, 1)) };
  });
  return documents
    .map(({ learning, terms }) => ({
      learning,
      score: weights.reduce((sum, { term, weight }) => sum + (terms.has(term) ? weight : 0), 0),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ learning }) => learning);
}
