// `ralph task done`: hands in work that was done outside a run.
import { appendFileSync } from 'node:fs';
import { RunContext } from '../../../activities/context.ts';
import { UserError } from '../../../domain/errors.ts';
import { shellQuote } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { CheckoutChanges, describeOverlap } from '../../../workspace/store/handoff/changes.ts';
import { openWorkingPlan } from '../plan/current-plan.ts';
import { describeProvider } from '../preflight/summary.ts';
import { sendCommands, stop } from '../run/control.ts';
import { launch } from '../run/launch.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { handoffFor, REVIEW_IN_NEW_CHAT, workableTask } from './find-task.ts';
import { takeFromCheckout } from './gather-work.ts';
import { offerCommit, workInFolder } from './take-over.ts';
import type { HandInOptions } from './verify-only.ts';
import { PreflightContext, preflightVerifyOnly } from './verify-only.ts';

export interface HandedIn {
  taskId: string;
  /** When the work was handed in. Earlier events are not about it. */
  since: string;
  /** A run was started only to verify this work. */
  ownRun: boolean;
  /** Set if nothing was submitted, because the work overlaps other uncommitted changes. */
  overlap?: string;
  /** The files taken as the task's work, and the uncommitted files that were not. */
  files: string[];
  leftOut: string[];
  /** The task's folder, if the work was taken from there and not from the checkout. */
  folder?: string;
  /** The branch that the work lands on, if that is not the checked-out one. */
  branch: string | undefined;
  /** The agent that reviews the work if it needs a review, in words. Null if there is none, or an open run chooses. */
  reviewer: string | null;
  /** No agent can review this hand-in, so work that needs a review waits for a person's approval. */
  noReviewer: boolean;
}

function handedIn(taskId: string, work: Pick<HandedIn, 'files' | 'leftOut' | 'folder' | 'branch'>): HandedIn {
  return {
    taskId,
    since: new Date().toISOString(),
    ...work,
    ownRun: false,
    reviewer: null,
    noReviewer: false,
  };
}

/** Whether a hand-in goes to the last run. Otherwise it gets a run of its own, which needs no builder. */
function continuesLastRun(checkout: Checkout): boolean {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  if (!spec || !snapshot) return false;
  const { stopReason } = snapshot.state;
  return (
    stopReason === null ||
    !!remoteViewFile(checkout).read() ||
    (!!spec.options.job && stopReason.reason !== 'done')
  );
}

/** Submits the work to a run that is in progress, to an unfinished pipeline or to a team's run. */
async function handInToRun(
  checkout: Checkout,
  asked: HandInOptions & { all?: boolean },
  name: string,
  say: Say,
): Promise<HandedIn | undefined> {
  const spec = checkout.spec.read();
  if (!spec || !continuesLastRun(checkout)) return undefined;
  const { phase, route } = checkout.snapshot.read()?.state.pipeline ?? {};
  if (phase && route && route.indexOf(phase) < route.indexOf('loop'))
    throw new UserError(
      `The pipeline "${spec.options.job?.title}" is not finished, and has not started on its tasks yet.`,
      phase === 'approve-plan' ? 'Run `ralph approve` first.' : 'Wait for its plan with `ralph attach`.',
    );
  if (asked.verify !== undefined || (asked.noReview && spec.reviewEnabled))
    throw new UserError(
      'The open run verifies this work with its own settings.',
      `Leave out ${asked.noReview ? '--no-review, or run `ralph resume --no-review` first' : '--verify'}.`,
    );
  const { git, plans } = new RunContext(checkout, spec);
  const task = await workableTask(asked, (await openWorkingPlan(asked)).project.plan, name);
  const inFolder = await workInFolder(checkout, task.id);
  if (!inFolder && remoteViewFile(checkout).read())
    throw new UserError(
      `Work for a team's run is handed in from the task's own folder, and ${task.id} has none.`,
      `Run \`ralph task open ${shellQuote(task.id)}\`, and do the work there.`,
    );
  const base = spec.deliver ? 'HEAD' : `refs/heads/${spec.branch}`;
  const changes = new CheckoutChanges(checkout, plans.trackedPaths);
  const { leftOut, ...work } = inFolder
    ? { ...inFolder, leftOut: [] }
    : await takeFromCheckout(changes, git, task, { base, all: !!asked.all, awaited: false }, say);
  const handed = handedIn(task.id, {
    files: work.paths,
    leftOut,
    folder: inFolder?.folder,
    branch: spec.deliver ? undefined : spec.branch,
  });
  if ('conflicts' in work) return { ...handed, overlap: describeOverlap(task.id, work) };
  await offerCommit(checkout, work.commit);
  const alreadyCommitted = work.paths.length === 0 && task.verify !== null;
  await sendCommands(checkout, say, [
    { kind: 'submit', taskId: task.id, commit: work.commit, alreadyCommitted, takenOver: true },
  ]);
  return handed;
}

/**
 * Submits the work in the task's folder, or else the checkout's changes, for verification as a task's work. If
 * a run's `ide` agent is waiting, they are its answer. Otherwise they become a candidate in a new run.
 */
export async function handIn(
  checkout: Checkout,
  asked: HandInOptions & { all?: boolean },
  name: string,
  say: Say,
): Promise<HandedIn> {
  const handoff = handoffFor(checkout, name);
  const toRun = !handoff && (await handInToRun(checkout, asked, name, say));
  if (toRun) return toRun;
  if (handoff?.role === 'review')
    throw new UserError(`${handoff.taskId} has been handed in, and waits for a review.`, REVIEW_IN_NEW_CHAT);
  if (handoff && asked.noReview && checkout.snapshot.read()?.state.reviewEnabled)
    throw new UserError(
      'The open run verifies this work, and its reviewer is on.',
      'Run `ralph resume --no-review` first, or leave out --no-review.',
    );
  const ready = await preflightVerifyOnly(checkout, asked, say);
  const task = await workableTask(asked, ready.plan, name);
  const { git, plans } = new PreflightContext(ready);
  const changes = new CheckoutChanges(checkout, plans.trackedPaths);
  checkout.home.create();
  const { branch } = ready.spec.options;
  const base = branch ? `refs/heads/${branch}` : 'HEAD';
  const inFolder = await workInFolder(checkout, task.id);
  const { leftOut, ...work } = inFolder
    ? { ...inFolder, leftOut: [] }
    : await takeFromCheckout(changes, git, task, { base, all: !!asked.all, awaited: !!handoff }, say);
  const handed = handedIn(task.id, { files: work.paths, leftOut, folder: inFolder?.folder, branch });
  if (handoff) {
    appendFileSync(handoff.answerFile, `\n${handoff.marker}\n`);
    return handed;
  }
  if ('conflicts' in work) return { ...handed, overlap: describeOverlap(task.id, work) };

  const { commit } = work;
  await offerCommit(checkout, commit);
  // Only a task's own check can show that committed work is done. The project check would pass without it too.
  const alreadyCommitted = work.paths.length === 0 && task.verify !== null;
  await stop(checkout, say, false);
  await withLock(startLock(checkout), () =>
    launch(ready, say, {
      commands: [{ kind: 'submit', taskId: task.id, commit, alreadyCommitted, takenOver: !!inFolder }],
    }),
  );
  const { reviewEnabled, reviewer: agent } = ready.spec;
  const reviewer = agent && agent.name !== 'ide' ? describeProvider(agent) : null;
  return { ...handed, ownRun: true, reviewer, noReviewer: reviewEnabled && !reviewer };
}
