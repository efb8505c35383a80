import { appendFileSync } from 'node:fs';
import { promptForEditor } from '../../../activities/agents/prompt.ts';
import { RunContext } from '../../../activities/context.ts';
import { fingerprint } from '../../../activities/plan/fingerprint.ts';
import { attemptBegun } from '../../../domain/attempt/transitions.ts';
import { UserError } from '../../../domain/errors.ts';
import { NO_BUDGET } from '../../../domain/run/budget.ts';
import { afterHandIn, type RunOptions } from '../../../domain/run/spec.ts';
import { plannedOrder } from '../../../domain/scheduling/ready-tasks.ts';
import { listed } from '../../../domain/text.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { startLock } from '../../../worker/supervisor/records.ts';
import { readText } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch, resolveCommit } from '../../../workspace/git/refs.ts';
import { pickTask } from '../../../workspace/plan/identity.ts';
import type { Plan } from '../../../workspace/plan/read.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { CheckoutChanges } from '../../../workspace/store/handoff/changes.ts';
import { type Handoff, waitingHandoffs } from '../../../workspace/store/handoff/waiting.ts';
import { listTasks, openCurrentPlan, type PlanChoice, type TaskDetail } from '../plan/tasks.ts';
import { type Preflight, preflight } from '../preflight/index.ts';
import { stop } from '../run/control.ts';
import { firstState, lastRunOfPlan, launch } from '../run/launch.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { gatherWork, undoTicks } from './handed-work.ts';

type Asked = PlanChoice & Pick<RunOptions, 'verify'>;

/** The plan is the checkout's, which may not be committed yet. */
class BeforeTheRun extends RunContext {
  constructor(private readonly ready: Preflight) {
    super(ready.checkout, ready.spec);
  }

  override async planAt(): Promise<Plan> {
    return this.ready.plan;
  }
}

/** The `--branch` of an unfinished run of this plan, which holds its work and its dead letters. */
async function branchInHand(checkout: Checkout, plan: string): Promise<string | undefined> {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const branch = spec?.options.branch;
  if (!branch || spec.options.plan !== plan || snapshot?.state.ending?.reason === 'done') return undefined;
  const git = new Git(checkout.root);
  const apart = branch !== (await currentBranch(git)) && (await resolveCommit(git, `refs/heads/${branch}`));
  return apart ? branch : undefined;
}

async function readyFor(checkout: Checkout, { cwd, plan, verify }: Asked, say: Say): Promise<Preflight> {
  const { paths } = (await openCurrentPlan({ cwd, plan })).project;
  const options: RunOptions = {
    cwd,
    plan: paths.plan,
    provider: 'ide',
    fallback: [],
    parallel: 1,
    iterations: 1,
    verify: verify ?? checkout.spec.read()?.options.verify,
    branch: await branchInHand(checkout, paths.plan),
  };
  const ready = await preflight(options);
  return (await undoTicks(ready, say)) ? preflight(options) : ready;
}

/** The named task if it can be worked on, or else the next that can. */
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
  return waiting.find(({ taskId, role }) => !id || (taskId === id && role === 'build'));
}

function requireIdle(checkout: Checkout): void {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const ending = snapshot?.state.ending;
  if (ending === null)
    throw new UserError('A run is at work in this checkout.', 'Wait for it, or end it with `ralph stop`.');
  // The hand-in's run would take its place.
  if (spec?.options.job && ending && ending.reason !== 'done')
    throw new UserError(
      `The pipeline "${spec.options.job.title}" is not finished, and handing in a task would end it.`,
      `${ending.next} To give it up instead, run \`ralph reset\`.`,
    );
}

/** `waiting`: a run waits for the answer. Otherwise, what changes in the checkout from now on counts as the task's work. */
export async function preparePrompt(
  checkout: Checkout,
  asked: Asked,
  name: string | undefined,
  say: Say,
): Promise<{ taskId: string; prompt: string; waiting: boolean }> {
  const handoff = handoffFor(checkout, name);
  if (handoff) return { taskId: handoff.taskId, prompt: readText(handoff.promptFile) ?? '', waiting: true };
  requireIdle(checkout);
  const ready = await readyFor(checkout, asked, say);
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
    standsForParts: false,
  };
  const { input, promptContext } = attemptBegun(
    { ...state, project: { check: spec.projectCheck === null ? 'none' : 'green', checkedAt: null } },
    {
      task: { ...task, ...own },
      companions: [],
      base: 'HEAD',
      provider: 'ide',
      slot: 1,
      allowance: NO_BUDGET,
    },
    Date.now(),
  );
  const run = new BeforeTheRun(ready);
  const { text } = await promptForEditor(run, input, promptContext);
  checkout.home.create();
  await new CheckoutChanges(checkout, run.plans.trackedPaths).begin(task);
  return { taskId: id, prompt: text, waiting: false };
}

export interface HandedIn {
  taskId: string;
  ownRun: boolean;
  /** The files that are taken as its work, and those of which it is not known whose they are. */
  files: string[];
  leftOut: string[];
  /** Where it lands, if that is not the checkout. */
  branch: string | undefined;
}

/** Has the checkout's changes judged as a task's work: by the run that waits for them, or by one of its own. */
export async function handIn(
  checkout: Checkout,
  asked: Asked & { all?: boolean },
  name: string,
  say: Say,
): Promise<HandedIn> {
  const handoff = handoffFor(checkout, name);
  if (!handoff) requireIdle(checkout);
  const first = await readyFor(checkout, asked, say);
  const task = await workableTask(asked, first.plan, name);
  const changes = new CheckoutChanges(checkout, new BeforeTheRun(first).plans.trackedPaths);
  checkout.home.create();
  const { options } = first.spec;
  const { branch } = options;
  const leftOut = await gatherWork(changes, task, { all: !!asked.all, awaited: !!handoff });
  const work = await changes.take(task, branch ? `refs/heads/${branch}` : 'HEAD');
  const handed = { taskId: task.id, files: work.paths, leftOut, branch };
  if (handoff) {
    appendFileSync(handoff.answerFile, `\n${handoff.marker}\n`);
    return { ...handed, ownRun: false };
  }

  // The project check alone would pass just as well if nothing had been done, so then a reviewer decides.
  const committed = 'tree' in work && work.paths.length === 0 && task.verify !== null;
  await stop(checkout, say, false);
  const last = checkout.spec.read()?.options;
  const handedIn = { taskId: task.id, committed, earlier: last && afterHandIn(last) };
  const ready = await preflight({ ...options, handedIn });
  await withLock(startLock(checkout), () =>
    launch(ready, say, { requests: [{ kind: 'requeue', taskId: task.id }] }),
  );
  return { ...handed, ownRun: true };
}
