import type { Regression } from '../../domain/regressions/regression.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { feedbackFile } from '../checks/project-command.ts';
import type { RunContext } from '../context.ts';

export function checkOutputOf({ layout }: RunContext, { runId, head, taskId }: Regression): string {
  return (
    readIfPresent(feedbackFile(layout.projectCheck(head, runId), taskId))
      ?.toString()
      .trimEnd() ?? ''
  );
}
