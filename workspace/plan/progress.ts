import { basename } from 'node:path';
import type { Task } from '../../domain/plan/task.ts';
import { oneLine } from '../../domain/text.ts';
import { SKIP_NEXT_BLOCK } from '../formatters/markdown.ts';
import { mask } from '../secrets/mask.ts';
import { appendLines } from './text-edits.ts';

export function timestamp(now: Date): string {
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 16).replace('T', ' ');
}

/** Text that a formatter may rewrite even with its default options. An underscore within a word is harmless. */
const MARKUP = /[*`\\<>[\]&~$|]|\b_|_\b/;

/**
 * The lines to put before new entries in a Markdown log, so that the log still passes the project's format check.
 * One comment covers every later entry of the same list.
 */
function beforeEntries(log: string, skipFormatting: boolean): string[] {
  const blocks = log.replaceAll('\r\n', '\n').split('\n\n');
  const last = blocks.at(-1) ?? '';
  if (last.startsWith(SKIP_NEXT_BLOCK.join('\n'))) return [];
  const continuesList = last.startsWith('- ') && !skipFormatting;
  return [...(last === '' || continuesList ? [] : ['']), ...(skipFormatting ? SKIP_NEXT_BLOCK : [])];
}

/** The words with which the progress log records a completed task. */
export function completionEntry({ id, title }: Pick<Task, 'id' | 'title'>): string {
  return `Completed: ${id} - ${oneLine(mask(title))}`;
}

/**
 * Appends completed tasks to the progress log. The agent's note is labelled and never starts a line, so that
 * it cannot be parsed as a status. `markdown` is given for a Markdown log, and says whether the project checks such files.
 */
export function logCompletion(
  log: string | null,
  tasks: readonly Task[],
  note: string | undefined,
  markdown?: { isChecked: boolean },
): string {
  const lines = tasks.map((task) => `- [${timestamp(new Date())}] ${completionEntry(task)}`);
  const before = log ?? '# Progress\n\n';
  const hasMarkup = [note ?? '', ...tasks.flatMap(({ id, title }) => [id, mask(title)])].some((text) =>
    MARKUP.test(text),
  );
  return appendLines(before, [
    ...(markdown && lines.length > 0 ? beforeEntries(before, markdown.isChecked || hasMarkup) : []),
    ...lines,
    ...(note ? [`  The agent's note: ${note}`] : []),
  ]);
}

const LOG_HEADING = /^\uFEFF?Progress of (.+)/;

/**
 * The first line of a new `progress.txt`, which names its plan because plans may share a folder. By
 * convention a log without this line belongs to PRD.md.
 */
export function logHeading(plan: string): string {
  return /^prd\.md$/i.test(basename(plan)) ? '' : `Progress of ${basename(plan)}\n`;
}

/** The file name of the plan that a log belongs to. */
export function planOfLog(log: string): string {
  return LOG_HEADING.exec(log)?.[1] ?? 'PRD.md';
}
