import { setTimeout as sleep } from 'node:timers/promises';
import { stepsFolders } from '../../activities/worktrees/slot.ts';
import { DetachedStep, liveSteps, stepNames } from '../../workspace/process/step.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { endSteps } from '../engine/stop.ts';

const POLL_MS = 500;
/** These steps may fail only because git cannot find the moved repository, and cost nothing to run again. */
const REPEATABLE_STEP = /^(?:setup|project-check|task-check|trial|commit)/;

/**
 * When a repository is moved or deleted, its runs lose their worker. An agent that is running is left to
 * finish, so that `ralph resume` in the new place can use its work. This function ends the agent if it is
 * still running at its timeout. It returns early if a new worker takes the runs, or the repository is moved back.
 */
export async function awaitAgentsAfterMove(checkout: Checkout, runs: () => Checkout[]): Promise<void> {
  const folders = (): string[] => runs().flatMap(stepsFolders);
  for (const folder of folders())
    for (const name of stepNames(folder).filter((step) => REPEATABLE_STEP.test(step)))
      await new DetachedStep(folder, name).discard();

  const timeoutMs = Math.max(0, ...runs().map((run) => run.spec.read()?.timeoutsMs.agent ?? 0));
  for (let waited = 0; waited < timeoutMs && folders().flatMap(liveSteps).length > 0; waited += POLL_MS) {
    await sleep(POLL_MS);
    if (!checkout.hasMoved) return;
  }
  await Promise.all(runs().map(endSteps));
}
