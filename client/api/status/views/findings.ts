// The findings of reviews, each with what became of it.
import { join } from 'node:path';
import {
  type TracedFinding,
  traceBranchFindings,
  traceTaskFindings,
} from '../../../../domain/reporting/documents/findings.ts';
import type { TaskView } from '../../../../domain/reporting/status.ts';
import { Git } from '../../../../workspace/git/git.ts';
import { readManifestIn } from '../../../../workspace/store/run-files/task-proofs.ts';
import type { ActionContext } from '../../actions.ts';
import { branchReviews, reviewedAttempt } from '../report/facts.ts';
import { layoutOf } from '../runs/past-runs.ts';
import { shownRun } from './shown-run.ts';

export type { TracedFinding };

/** From every round of a pipeline's review of its branch. */
export async function readBranchFindings(
  context: ActionContext,
  runId: string | undefined,
): Promise<TracedFinding[]> {
  const { checkout, cwd } = context;
  const { pipeline, tasks } = (await shownRun(context, runId)).status;
  if (!pipeline) return [];
  const reviews = await branchReviews(new Git(checkout.root), layoutOf(checkout, cwd), pipeline.id);
  return traceBranchFindings(reviews, tasks);
}

export function readTaskFindings({ checkout, cwd }: ActionContext, { ledger }: TaskView): TracedFinding[] {
  const { history } = layoutOf(checkout, cwd);
  return traceTaskFindings(
    ledger
      .filter(({ kind }) => kind === 'attempt')
      .map((entry) => reviewedAttempt(entry, readManifestIn(join(history, entry.name)))),
  );
}
