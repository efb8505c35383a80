import type { Regression } from '../../domain/regressions/regression.ts';
import { readIfPresent, replaceFile } from '../../workspace/files.ts';
import { feedbackFile } from '../checks/project-command.ts';
import type { RunContext } from '../context.ts';

/** Keeps the output of the check that has just failed on `head`, which the next failing check would overwrite. */
export function keepCheckOutput({ layout }: RunContext, head: string, taskId: string): void {
  const folder = layout.projectCheck(head);
  const output = readIfPresent(feedbackFile(folder, null));
  if (output) replaceFile(feedbackFile(folder, taskId), output);
}

export function checkOutputOf({ layout }: RunContext, { runId, head, taskId }: Regression): string {
  return (
    readIfPresent(feedbackFile(layout.projectCheck(head, runId), taskId))
      ?.toString()
      .trimEnd() ?? ''
  );
}
