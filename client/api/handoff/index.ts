import { appendFileSync } from 'node:fs';
import { promptForEditor } from '../../../activities/agents/prompts/render.ts';
import { RunContext } from '../../../activities/context.ts';
import { fingerprint } from '../../../activities/plan/fingerprint.ts';

import { attemptStarted } from '../../../domain/attempt/start.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { NO_BUDGET } from '../../../domain/run/spending/budget.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { readText, replaceFile } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch, resolveCommit } from '../../../workspace/git/refs.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { CheckoutChanges, describeOverlap } from '../../../workspace/store/handoff/changes.ts';

import { preparedPromptFile } from '../../../workspace/store/handoff/prepared-prompts.ts';
import { type Handoff, waitingHandoffs } from '../../../workspace/store/handoff/waiting.ts';
import {
  listTasks,
  openCurrentPlan,
  openWorkingPlan,
  type PlanChoice,
  type TaskDetail,
} from '../plan/tasks.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import { describeProvider } from '../preflight/summary.ts';
import { sendCommands, stop } from '../run/control.ts';
import { firstState, lastRunOfPlan, launch } from '../run/launch.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { takeFromCheckout, undoTicks } from './gather-work.ts';
import { offerCommit, workInFolder } from './take-over.ts';

type HandInOptions = PlanChoice & Pick<RunOptions, 'verify' | 'noReview'>;

/** A run's context before the run exists. It reads the checkout's plan, which may not be committed yet. */
class PreflightContext extends RunContext {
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
async function preflightVerifyOnly(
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

/** The named task or, with no name, the next one. Throws if that task cannot be worked on yet. */
async function workableTask(choice: PlanChoice, plan: Plan, name: string | undefined): Promise<TaskDetail> {
  const tasks = await listTasks(choice);
  const free = new Set(
    tasks.filter(({ status, waitsFor }) => status === 'todo' && waitsFor.length === 0).map(({ id }) => id),
  );
  const wanted = name ?? plannedOrder(plan.graph).find(({ id }) => free.has(id))?.id;
  if (wanted === undefined)
    throw new UserError('No task is ready to be worked on.', 'See `ralph task list`.');
  const task = pickTask(tasks, wanted);
  const { id, status, waitsFor, waitsForStage } = task;
  if (status === 'done' || status === 'skipped')
    throw new UserError(`${id} is ${status} already.`, 'See `ralph task list`.');
  if (waitsFor.length > 0 || waitsForStage !== null)
    throw new UserError(
      `${id} waits for ${listed(waitsFor) || `phase ${waitsForStage}`}.`,
      'Do that first, or `ralph task skip` it.',
    );
  return task;
}

function handoffFor(checkout: Checkout, name: string | undefined): Handoff | undefined {
  const waiting = waitingHandoffs(checkout);
  const id =
    waiting.length > 0 && name !== undefined && pickTask(checkout.snapshot.read()?.tasks ?? [], name).id;
  return waiting.find(
    ({ taskId, role }) => !id || (taskId === id && (role === 'build' || role === 'review')),
  );
}

/** The step that continues a run whose `ide` provider waits for a review. */
export const REVIEW_IN_NEW_CHAT =
  "Give the reviewer's prompt to a new chat, not the one that did the work. The extension does that; otherwise get the prompt with `ralph prompt --copy`.";

export function awaitsReviewInEditor(checkout: Checkout, taskId: string): boolean {
  return waitingHandoffs(checkout).some((handoff) => handoff.taskId === taskId && handoff.role === 'review');
}

function requireIdle(checkout: Checkout): void {
  const last = lastRun(checkout);
  if (!last) return;
  const { stopReason } = last.snapshot.state;
  if (stopReason === null)
    throw new UserError(
      'A run is in progress in this checkout.',
      'To work on a task meanwhile, get a folder with `ralph task open ID`.',
    );

  const { job } = last.spec.options;
  if (job && stopReason.reason !== 'done')
    throw new UserError(
      `The pipeline "${job.title}" is not finished, and its work is on a branch of its own.`,
      'To work on one of its tasks, get a folder with `ralph task open ID`.',
    );
}

/**
 * Returns a task's prompt. `waiting` means that a run with the `ide` provider is waiting for its answer.
 * Otherwise, every change in the checkout from now on counts as the task's work.
 */
export async function preparePrompt(
  checkout: Checkout,
  asked: HandInOptions,
  name: string | undefined,
  say: Say,
): Promise<{ taskId: string; prompt: string; waiting: boolean; role: string }> {
  const handoff = handoffFor(checkout, name);
  if (handoff)
    return {
      taskId: handoff.taskId,
      prompt: readText(handoff.promptFile) ?? '',
      waiting: true,
      role: handoff.role,
    };
  requireIdle(checkout);
  const ready = await preflightVerifyOnly(checkout, asked, say);
  const { spec, plan } = ready;
  const { id } = await workableTask(asked, plan, name);
  const task = pickTask(plan.tasks, id);
  const state = firstState(
    { ...spec, limits: { ...spec.limits, ...NO_BUDGET } },
    lastRunOfPlan(ready),
    undefined,
  );
  const own = {
    fingerprint: fingerprint(plan.graph, task),
    hasOwnCheck: task.verify !== null,
    workAlreadyLanded: false,
  };
  const { input, promptContext } = attemptStarted(
    { ...state, project: { check: spec.projectCheck === null ? 'none' : 'green', checkedAt: null } },
    {
      task: { ...task, ...own },
      batchedTasks: [],
      base: 'HEAD',
      provider: 'ide',
      slot: 1,
      allowance: NO_BUDGET,
    },
    Date.now(),
  );
  const run = new PreflightContext(ready);
  const { text } = await promptForEditor(run, input, promptContext);
  checkout.home.create();
  replaceFile(preparedPromptFile(checkout, id), text);
  await new CheckoutChanges(checkout, run.plans.trackedPaths).begin(task);
  return { taskId: id, prompt: text, waiting: false, role: 'build' };
}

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
  const handed = {
    taskId: task.id,
    since: new Date().toISOString(),
    files: work.paths,
    leftOut,
    folder: inFolder?.folder,
    branch: spec.deliver ? undefined : spec.branch,
    ownRun: false,
    reviewer: null,
    noReviewer: false,
  };
  if ('conflicts' in work) return { ...handed, overlap: describeOverlap(task.id, work) };
  await offerCommit(checkout, work.commit);
  const alreadyCommitted = work.paths.length === 0 && task.verify !== null;
  await sendCommands(checkout, say, [
    { kind: 'submit', taskId: task.id, commit: work.commit, alreadyCommitted, takenOver: true },
  ]);
  return handed;
}

/**
 * Submits the work in the task's folder, or else the checkout's changes, for verification as a task's work. If a run's `ide` agent is waiting, they
 * are its answer. Otherwise they become a candidate in a new run.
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
  const handed = {
    taskId: task.id,
    since: new Date().toISOString(),
    files: work.paths,
    leftOut,
    folder: inFolder?.folder,
    branch,
    ownRun: false,
    reviewer: null,
    noReviewer: false,
  };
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
