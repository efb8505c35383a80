import { type Problem, warningAt } from '../../../domain/plan/task.ts';
import { oneLine } from '../../../domain/text.ts';
import { gist, groupBy } from '../identity.ts';
import type { Meaning } from '../status-words.ts';
import { numberOf } from './fields.ts';
import { readLog } from './log.ts';
import type { Section } from './sections.ts';

const COMMON =
  /^(?:with|from|that|this|task|test|adde|crea|impl|upda|buil|writ|make|setu|supp|comp|done|pass)/;

/**
 * Whether a log line's words could describe this task: they share a word stem with it, or have no distinctive
 * stem to compare.
 */
function related(words: string, { task }: Section): boolean {
  const stems = (gist(words).match(/[a-z]{4,}/g) ?? []).map((word) => word.slice(0, 4));
  const telling = stems.filter((stem) => !COMMON.test(stem));
  const text = gist(`${task.title} ${task.description}`);
  return telling.length === 0 || telling.some((stem) => text.includes(stem));
}

/**
 * Reads each task's status from the progress log; the latest entry wins. Task numbers change when a task is
 * inserted or the plan is replaced, so a title in the entry takes precedence over its number.
 */
export function loggedStatuses(
  log: string,
  sections: readonly Section[],
): { statuses: Map<Section, Meaning>; problems: Problem[] } {
  const titleOf = ({ task }: Section): string => gist(oneLine(task.title));
  const byNumber = groupBy(sections, ({ label }) => numberOf(label));
  const byTitle = groupBy(sections, titleOf);
  const statuses = new Map<Section, Meaning>();
  const doubts = new Map<Section, Problem>();
  for (const { line, number, meaning, words, formal } of readLog(log)) {
    const numbered = byNumber.get(number) ?? [];
    const titled = byTitle.get(gist(words)) ?? [];
    const named =
      numbered.find((one) => titled.includes(one)) ?? (titled.length === 1 ? titled[0] : undefined);
    const section = named ?? numbered.find((one) => statuses.get(one) !== 'done') ?? numbered[0];
    if (!section) continue;
    if (!named && formal && !related(words, section)) {
      const message = `line ${line} of the progress log is about "${oneLine(words, 60)}", so it does not count for this task`;
      doubts.set(section, warningAt(section.task.line, message));
    } else if (meaning !== 'started' || statuses.get(section) !== 'done') statuses.set(section, meaning);
  }
  return {
    statuses,
    problems: [...doubts].flatMap(([section, doubt]) => (statuses.has(section) ? [] : doubt)),
  };
}
