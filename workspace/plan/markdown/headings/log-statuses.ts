import { groupBy } from '../../../../domain/collections.ts';
import { type Problem, warningAt } from '../../../../domain/plan/task.ts';
import { oneLine } from '../../../../domain/text.ts';
import type { StatedStatus } from '../../fields/status-words.ts';
import { normalizeText } from '../../identity.ts';
import { referenceKey } from '../syntax/fields.ts';
import { readLog } from './log.ts';
import type { TaskSection } from './sections.ts';

const COMMON_STEMS =
  /^(?:with|from|that|this|task|test|adde|crea|impl|upda|buil|writ|make|setu|supp|comp|done|pass)/;

/**
 * Whether a log line's words could describe this task: they share a word stem with it, or have no distinctive
 * stem to compare.
 */
function mayDescribe(words: string, { task }: TaskSection): boolean {
  const stems = (normalizeText(words).match(/[a-z]{4,}/g) ?? []).map((word) => word.slice(0, 4));
  const distinctive = stems.filter((stem) => !COMMON_STEMS.test(stem));
  const text = normalizeText(`${task.title} ${task.description}`);
  return distinctive.length === 0 || distinctive.some((stem) => text.includes(stem));
}

/**
 * Reads each task's status from the progress log; the latest entry wins. Task numbers change when a task is
 * inserted or the plan is replaced, so a title in the entry takes precedence over its number.
 */
export function loggedStatuses(
  log: string,
  sections: readonly TaskSection[],
): { statuses: Map<TaskSection, StatedStatus>; problems: Problem[] } {
  const titleOf = ({ task }: TaskSection): string => normalizeText(oneLine(task.title));
  const byNumber = groupBy(sections, ({ label }) => referenceKey(label));
  const byTitle = groupBy(sections, titleOf);
  const statuses = new Map<TaskSection, StatedStatus>();
  const warnings = new Map<TaskSection, Problem>();
  for (const { line, number, meaning, words, formal } of readLog(log)) {
    const numbered = byNumber.get(number) ?? [];
    const titled = byTitle.get(normalizeText(words)) ?? [];
    const named =
      numbered.find((one) => titled.includes(one)) ?? (titled.length === 1 ? titled[0] : undefined);
    const section = named ?? numbered.find((one) => statuses.get(one) !== 'done') ?? numbered[0];
    if (!section) continue;
    if (!named && formal && !mayDescribe(words, section)) {
      const message = `line ${line} of the progress log is about "${oneLine(words, 60)}", so it does not count for this task`;
      warnings.set(section, warningAt(section.task.line, message));
    } else if (meaning !== 'started' || statuses.get(section) !== 'done') statuses.set(section, meaning);
  }
  return {
    statuses,
    problems: [...warnings].flatMap(([section, warning]) => (statuses.has(section) ? [] : warning)),
  };
}
