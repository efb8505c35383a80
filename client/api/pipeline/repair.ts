// How a round of work on a pull request differs from other pipelines, at its start and after its end.
import { pushedTipOf } from '../../../domain/pipeline/pipeline.ts';
import type { Repair } from '../../../domain/pipeline/repair.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { Git } from '../../../workspace/git/git.ts';
import { readBranches } from '../../../workspace/git/refs.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** The round's plan is in no file and cannot be edited, and whoever started the round reports how it ended. */
export function specOfRound(spec: RunSpec, { tasks }: Repair): RunSpec {
  const { files, gates, limits, hooks } = spec;
  const { stop, ...taskHooks } = hooks;
  return {
    ...spec,
    files: {
      ...files,
      plan: { ...files.plan, tracked: false },
      progress: { ...files.progress, tracked: false },
      objective: null,
    },
    gates: { ...gates, tests: gates.tests || tasks.some(({ kind }) => kind === 'ci') },
    limits: { ...limits, parallel: 1 },
    batchPoints: 0,
    autonomous: false,
    diagnoses: false,
    hooks: taskHooks,
    notify: { desktop: null, webhook: null },
    pipeline: { ...spec.pipeline, approvePush: false },
  };
}

/** Deletes the branch of the checkout's last run, if that was a finished round and the branch has no unpushed commit. */
export async function deleteRoundBranch(checkout: Checkout): Promise<void> {
  const [spec, snapshot] = [checkout.spec.read(), checkout.snapshot.read()];
  const pushedTip = spec && snapshot && pushedTipOf(spec, snapshot.state);
  if (!pushedTip) return;
  const git = new Git(checkout.root);
  const branch = (await readBranches(git, [spec.branch])).get(spec.branch);
  if (branch?.commit === pushedTip && !branch.checkedOutIn)
    await git.attempt(['update-ref', '-d', `refs/heads/${spec.branch}`, pushedTip]);
}
