// Prepares the run that verifies a hand-in when no other run is open.
import { RunContext } from '../../../activities/context.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch, resolveCommit } from '../../../workspace/git/refs.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { openCurrentPlan, type PlanChoice } from '../plan/current-plan.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { undoTicks } from './gather-work.ts';

export type HandInOptions = PlanChoice & Pick<RunOptions, 'verify' | 'noReview'>;

/** A run's context before the run exists. It reads the checkout's plan, which may not be committed yet. */
export class PreflightContext extends RunContext {
  constructor(private readonly ready: Preflight) {
    super(ready.checkout, ready.spec);
  }

  override async planAt(): Promise<Plan> {
    return this.ready.plan;
  }
}

/** The `--branch` of an unfinished run of this plan. That branch has the run's work and its dead letters. */
async function unfinishedRunBranch(checkout: Checkout, plan: string): Promise<string | undefined> {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const branch = spec?.options.branch;
  if (!branch || spec.options.plan !== plan || snapshot?.state.stopReason?.reason === 'done')
    return undefined;
  const git = new Git(checkout.root);
  const apart = branch !== (await currentBranch(git)) && (await resolveCommit(git, `refs/heads/${branch}`));
  return apart ? branch : undefined;
}

/** Prepares a run that only verifies. It keeps the last run's agent and limits, for a later `ralph resume`. */
export async function preflightVerifyOnly(
  checkout: Checkout,
  { cwd, plan, verify, noReview }: HandInOptions,
  say: Say,
): Promise<Preflight> {
  const { paths } = (await openCurrentPlan({ cwd, plan })).project;
  const { job, ...last }: Partial<RunOptions> = checkout.spec.read()?.options ?? {};
  const branch = await unfinishedRunBranch(checkout, paths.plan);
  const prepare = (): Promise<Preflight> =>
    preflight(
      { ...last, cwd, plan: paths.plan, verify: verify ?? last.verify, branch },
      { verifyOnly: true, noReview },
    );
  const ready = await prepare();
  return (await undoTicks(ready, say)) ? prepare() : ready;
}
