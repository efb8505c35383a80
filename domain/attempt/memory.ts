import { shorten } from '../text.ts';

export const STRATEGIES = ['verbatim', 'sliding-window', 'summary'] as const;

/** The entries of a progress log. An indented line belongs to the entry above it. */
export function progressEntriesOf(progress: string): string[] {
  return progress
    .split(/\r?\n(?=\S)/)
    .map((entry) => shorten(entry.replace(/\s*\n\s*\n/g, '\n').trim(), 1200))
    .filter((entry) => entry !== '' && !/^\uFEFF?# |^<!-- (?:prettier|markdownlint|dprint)-/.test(entry));
}

/**
 * The parts that may be cut from a prompt, least important first. The task, its checks and the last failure
 * are never cut.
 */
const EXPENDABLE = ['summary', 'learnings', 'progress', 'objective', 'approach'];
/** A part that would be cut to fewer characters than this is left out entirely. */
const MIN_PART_CHARACTERS = 200;

/**
 * Cuts parts of a view until the rendered prompt is short enough. `omitted` is how many characters each part
 * lost.
 */
export function trimPrompt(
  view: Record<string, unknown>,
  render: (view: Record<string, unknown>) => string,
  maxCharacters: number,
): { text: string; view: Record<string, unknown>; omitted: Record<string, number> } {
  const trimmed = { ...view };
  const omitted: Record<string, number> = {};
  let text = render(trimmed);
  for (const name of EXPENDABLE) {
    const part = trimmed[name];
    const excess = text.length - maxCharacters;
    if (excess <= 0 || typeof part !== 'string' || part === '') continue;
    const room = part.length - excess < MIN_PART_CHARACTERS ? 0 : part.length - excess;
    // Keep the end of the progress log, which has the newest entries.
    const kept = room === 0 ? '' : name === 'progress' ? part.slice(-room) : shorten(part, room);
    trimmed[name] = kept;
    omitted[name] = part.length - kept.length;
    text = render(trimmed);
  }
  return { text, view: trimmed, omitted };
}

export const TIERS = ['simple', 'medium', 'complex'] as const;
export type Tier = (typeof TIERS)[number];

/** Chooses a model tier by the task's size, then goes one tier up for each failed attempt. */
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
export const termsOf = (text: string): Set<string> =>
  new Set(
    (text.toLowerCase().match(/[\p{L}\p{N}]{3,}/gu) ?? [])
      .filter((word) => !COMMON.has(word))
      .map((word) => word.replace(/(?<=...)s$/, '')),
  );

/**
 * The learnings that share a word with the text, best match first. A word that few learnings have weighs
 * more.
 */
export function rankLearnings(learnings: readonly Learning[], about: string): Learning[] {
  const documents = learnings.map((learning) => ({
    learning,
    terms: termsOf([learning.problem, learning.cause, learning.fix, ...learning.tags].join(' ')),
  }));
  const weights = [...termsOf(about)].map((term) => {
    const matches = documents.filter(({ terms }) => terms.has(term)).length;
    return { term, weight: Math.log(1 + documents.length / Math.max(matches, 1)) };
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
