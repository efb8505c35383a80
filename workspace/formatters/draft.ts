import { asTasksJson, type DraftEntry } from '../../domain/plan/draft.ts';
import type { ProjectFiles } from '../toolchains/folder.ts';
import { formatJson } from './json.ts';
import { skippedByFormatters } from './markdown.ts';
import { checksMarkdown, planLayoutFor } from './style.ts';

/** The texts of a drafted plan's tasks.json and prd.md, written so that they pass the project's format check. */
export async function formatDraft(
  files: ProjectFiles,
  project: string,
  { tasks, prd }: { tasks: readonly DraftEntry[]; prd: string },
): Promise<{ plan: string; prd: string }> {
  const isChecked = prd.trim() !== '' && (await checksMarkdown(files, project));
  return {
    plan: formatJson(asTasksJson(tasks), await planLayoutFor(files, project)),
    prd: isChecked ? skippedByFormatters(prd) : `${prd.trim()}\n`,
  };
}
