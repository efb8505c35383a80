// Decides whether a repair has taught something. A learning is committed and goes into later prompts, so one
// that helps no other task is worse than none.
import { listed, oneLine } from '../text.ts';
import { failureLines } from '../verification/checks/excerpt.ts';
import type { BuilderReport } from './builder-report.ts';
import { type Learning, termsOf } from './memory.ts';

export type Lesson = Pick<Learning, 'problem' | 'cause' | 'fix'>;

/** A failed attempt, and the attempt that repaired it. */
export interface Repair {
  reported: BuilderReport['learning'];
  /** The failed command and its output. */
  feedback: string;
  /** The files that the failed work had changed. */
  changedBefore: readonly string[];
  /** The repair's changes to the failed work. */
  changes: readonly { path: string; kind: 'added' | 'modified' | 'deleted' }[];
}

const MAX_COMPANION_FILES = 3;
/** Two lessons are duplicates if they share at least this fraction of their words. */
const SAME_WORDS = 0.8;
/** Matches a mistake in the builder's own new code. A later task would learn nothing from it. */
const OWN_CODE_MISTAKE =
  /\b(?:typos?|misspel\w+|mistyped|(?:missing|unclosed|unmatched|stray|extra) (?:closing )?(?:brace|bracket|parenthes[ie]s|paren|semicolon|comma|quote)s?)\b/i;
const EMPTY_WORDS = termsOf(
  `fix fixed fixing repair repaired correct corrected change changed update updated make made pass passed passing
  fail failed failing failure error bug problem issue wrong broken test code file syntax implement implemented
  implementation attempt previous earlier first now again properly correctly did work worked none nothing`,
);

const saysSomething = (text: string): boolean => [...termsOf(text)].some((term) => !EMPTY_WORDS.has(term));

function reportedLesson({
  problem = '',
  cause = '',
  fix = '',
}: NonNullable<Repair['reported']>): Lesson | null {
  const isUseful =
    problem !== '' &&
    saysSomething(`${problem} ${cause}`) &&
    saysSomething(fix) &&
    !OWN_CODE_MISTAKE.test(`${problem} ${cause}`);
  return isUseful ? { problem, cause, fix } : null;
}

/**
 * Derives a lesson from the changed files alone: the repair kept the failed work, and also changed other
 * files that the failure did not name.
 */
function missedFilesLesson({ feedback, changedBefore, changes }: Repair): Lesson | null {
  const isCompanion = ({ path, kind }: Repair['changes'][number]): boolean =>
    kind === 'modified' &&
    !changedBefore.includes(path) &&
    !feedback.includes(path.split('/').at(-1) ?? path);
  const [, output = ''] = /^\$ .*\n([\s\S]*)/m.exec(feedback) ?? [];
  const symptom = oneLine(failureLines(output).slice(0, 3).join(' '), 300);
  const isFew = changes.length > 0 && changes.length <= MAX_COMPANION_FILES;
  if (changedBefore.length === 0 || !isFew || !changes.every(isCompanion) || !saysSomething(symptom))
    return null;
  return {
    problem: `After a change to ${listed(changedBefore, 3)}, a check failed: ${symptom}`,
    cause: '',
    fix: `Also update ${listed(changes.map(({ path }) => path))}.`,
  };
}

function saysTheSame(one: Lesson, other: Lesson): boolean {
  const wordsOf = ({ problem, fix }: Lesson): Set<string> => termsOf(`${problem} ${fix}`);
  const [ours, theirs] = [wordsOf(one), wordsOf(other)];
  const shared = [...ours].filter((term) => theirs.has(term)).length;
  return shared >= SAME_WORDS * Math.max(ours.size, theirs.size);
}

/** The lesson from a repair, or null if there is none or it is among the `known` lessons. */
export function lessonOf(repair: Repair, known: readonly Lesson[]): Lesson | null {
  if (repair.changes.length === 0) return null;
  const lesson = (repair.reported && reportedLesson(repair.reported)) || missedFilesLesson(repair);
  return lesson && !known.some((other) => saysTheSame(lesson, other)) ? lesson : null;
}
