// Keeps a person's edits of a draft when the planner revises it.
import { relative } from 'node:path';
import { type DraftEntry, parseDraft, withOwnersEdits } from '../../domain/plan/draft.ts';
import { listed } from '../../domain/text.ts';
import type { RunContext } from '../context.ts';
import type { PipelineFolder } from './folder.ts';

/** In this order, so that the copy is complete once it has the last file. */
const FILES = ['draft.json', 'prd.md', 'tasks.json'];

/** Copies the draft before a revision replaces it. Returns the copy's folder, relative to the pipeline's. */
function keepCopy(folder: PipelineFolder, call: string): string {
  const copy = `before-${call}`;
  if (folder.read(`${copy}/tasks.json`) === undefined)
    for (const name of FILES) folder.write(`${copy}/${name}`, folder.read(name) ?? '');
  return copy;
}

/** The revised tasks, with those that the person had added or skipped. Says where the earlier version is. */
export async function reviseTasks(
  run: RunContext,
  folder: PipelineFolder,
  call: string,
  revised: readonly DraftEntry[],
): Promise<DraftEntry[]> {
  const copy = keepCopy(folder, call);
  const [drafted = '', objective = '', plan = ''] = FILES.map((name) => folder.read(`${copy}/${name}`));
  const edited = await run.plans.parse({ plan, objective, progress: null });
  const { tasks, restored } = withOwnersEdits(revised, parseDraft(drafted)?.tasks ?? [], edited.tasks);
  const message = [
    restored.length > 0 &&
      `The planner left out what you had added, so ralph put it back: ${listed(restored)}.`,
    `The plan as it was before this revision is in ${relative(run.checkout.root, folder.path(copy))}.`,
  ];
  run.journal.append(copy, { event: 'notice', message: message.filter(Boolean).join(' ') });
  return tasks;
}
