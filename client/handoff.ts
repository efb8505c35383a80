import { appendFileSync } from 'node:fs';
import { promptForEditor } from '../activities/agents/prompt.ts';
import { RunContext } from '../activities/context.ts';
import { fingerprint } from '../activities/fingerprint.ts';
import { NO_BUDGET } from '../domain/budget.ts';
import { UserError } from '../domain/errors.ts';
import type { RunOptions } from '../domain/run-spec.ts';
import { plannedOrder } from '../domain/schedule.ts';
import { listed, shellQuote } from '../domain/text.ts';
import { attemptBegun } from '../domain/transitions.ts';
import { withLock } from '../worker/lock.ts';
import { startLock } from '../worker/records.ts';
import type { Checkout } from '../workspace/checkout.ts';
import { readText } from '../workspace/files.ts';
import { Git } from '../workspace/git/git.ts';
import { CheckoutChanges } from '../workspace/handoff/changes.ts';
import { type Handoff, waitingHandoffs } from '../workspace/handoff/waiting.ts';
import { pickTask } from '../workspace/plan/identity.ts';
import type { Plan } from '../workspace/plan/read.ts';
import { stop } from './control.ts';
import { firstState, lastRunOfPlan, launch } from './launch.ts';
import { type Preflight, preflight } from './preflight/index.ts';
import type { Say } from './runtime.ts';
import { lastRun } from './status.ts';
import { listTasks, openCurrentPlan, type PlanChoice, type TaskDetail } from './tasks.ts';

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

async function readyFor(
  checkout: Checkout,
  { cwd, plan, verify }: Asked,
  handedIn?: RunOptions['handedIn'],
): Promise<Preflight> {
  const { project } = await openCurrentPlan({ cwd, plan });
  const options = { cwd, plan: project.paths.plan, verify: verify ?? checkout.spec.read()?.options.verify };
  return preflight({ ...options, provider: 'ide', fallback: [], parallel: 1, iterations: 1, handedIn });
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
  if (lastRun(checkout)?.snapshot.state.ending === null)
    throw new UserError('A run is at work in this checkout.', 'Wait for it, or end it with `ralph stop`.');
}

/** `waiting`: a run waits for the answer. Otherwise, what changes in the checkout from now on counts as the task's work. */
export async function preparePrompt(
  checkout: Checkout,
  asked: Asked,
  name: string | undefined,
): Promise<{ taskId: string; prompt: string; waiting: boolean }> {
  const handoff = handoffFor(checkout, name);
  if (handoff) return { taskId: handoff.taskId, prompt: readText(handoff.promptFile) ?? '', waiting: true };
  requireIdle(checkout);
  const ready = await readyFor(checkout, asked);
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
  const { order, briefing } = attemptBegun(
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
  const { text } = await promptForEditor(run, order, briefing);
  checkout.home.create();
  await new CheckoutChanges(checkout, run.plans.trackedPaths).begin(task);
  return { taskId: id, prompt: text, waiting: false };
}

/** Has the checkout's changes judged as a task's work: by the run that waits for them, or by one of its own. */
export async function handIn(
  checkout: Checkout,
  asked: Asked & { all?: boolean },
  name: string,
  say: Say,
): Promise<{ taskId: string; ownRun: boolean }> {
  const handoff = handoffFor(checkout, name);
  if (!handoff) requireIdle(checkout);
  const first = await readyFor(checkout, asked);
  const task = await workableTask(asked, first.plan, name);
  const changes = new CheckoutChanges(checkout, new BeforeTheRun(first).plans.trackedPaths);
  checkout.home.create();
  if (asked.all) await changes.claim(task, 'HEAD', () => true);
  if (handoff) {
    appendFileSync(handoff.answerFile, `\n${handoff.marker}\n`);
    return { taskId: task.id, ownRun: false };
  }

  const git = new Git(checkout.root);
  const uncommitted = (await changes.since('HEAD')).map(({ path }) => path);
  const mark = await changes.markOf(task);
  if (!mark) {
    const staged = new Set(await git.list(['diff', '--cached', '--name-only', '--no-renames', '-z']));
    if (uncommitted.length > 0 && !uncommitted.some((path) => staged.has(path)))
      throw new UserError(
        `No prompt was prepared for ${task.id}, so it is not known which changes are its work: ${listed(uncommitted, 5)}.`,
        `Stage those that are, or take them all with \`ralph task done ${shellQuote(task.id)} --all\`.`,
      );
    await changes.claim(task, 'HEAD', (path) => staged.has(path));
  }
  const head = await git.run(['rev-parse', 'HEAD']);
  const work = await changes.take(task, head);
  const unchanged = 'tree' in work && work.tree === (await git.run(['rev-parse', 'HEAD^{tree}']));
  // The project check alone would pass just as well if nothing had been done.
  const hasCommits = !!mark && (await changes.between(mark.head, head)).length > 0;
  const committed = unchanged && (task.verify !== null || hasCommits);

  await stop(checkout, say, false);
  const ready = await readyFor(checkout, asked, { taskId: task.id, committed });
  await withLock(startLock(checkout), () =>
    launch(ready, say, { requests: [{ kind: 'requeue', taskId: task.id }] }),
  );
  return { taskId: task.id, ownRun: true };
}
