import {
  CancellationScope,
  condition,
  continueAsNew,
  executeChild,
  isCancellation,
  workflowInfo,
} from '@temporalio/workflow';
import { type AttemptOrder, type TaskRef, tasksOf } from '../domain/attempt.ts';
import { awaitsPerson, type Ending, STOPPED } from '../domain/ending.ts';
import { attemptBegunEvents, attemptEndedEvents, endingEvent } from '../domain/narration.ts';
import { nextStep } from '../domain/next-step.ts';
import { recordOf } from '../domain/run-state.ts';
import { oneLine, slug } from '../domain/text.ts';
import { attemptBegun, attemptEnded, projectChecked } from '../domain/transitions.ts';
import { perform, trusted } from './activities.ts';
import { failureEnding } from './failure.ts';
import { attemptReason, attemptSummary, attributes } from './labels.ts';
import type { LoopInput } from './messages.ts';
import { Run } from './run.ts';
import { handleMessages } from './signals.ts';
import { sync, syncQuickly } from './sync.ts';
import type { task } from './task.ts';

/** Short histories replay quickly after a crash, and are easy to read. */
const EVENTS_PER_HISTORY = 1000;
/** A run that waits for a person keeps a worker and a server alive, so it does not wait for ever. */
const LONGEST_WAIT_MS = 7 * 86_400_000;

/** One run of a plan in one checkout. Cancelling it is `ralph stop --now`. */
export async function loop(input: LoopInput): Promise<Ending> {
  const run = new Run(trusted(input, "the workflow's input"));
  handleMessages(run);

  let ending: Ending | undefined;
  try {
    do ending = await advance(run);
    while (!ending && !historyIsLong());
  } catch (error) {
    ending = isCancellation(error) ? await stopNow(run) : failureEnding(error, run.state.sequence > 0);
  }
  if (ending) conclude(run, ending);
  // Publishing drains the signals that arrive meanwhile, so the state handed on is the latest.
  await run.publish();
  if (!ending && CancellationScope.current().consideredCancelled)
    run.update({ ...run.state, stopping: true });
  return ending ?? continueAsNew<typeof loop>(run.toInput());
}

function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > EVENTS_PER_HISTORY;
}

/** Takes one step. Returns an ending when the workflow should close. */
async function advance(run: Run): Promise<Ending | undefined> {
  run.nudged = false;
  const { head, survey } = await sync(run);
  // A signal that came during the sync may have outdated it.
  if (run.nudged) return undefined;
  if (CancellationScope.current().consideredCancelled) return STOPPED;

  const step = nextStep(run.state, survey, head, Date.now());
  switch (step.kind) {
    case 'check-project':
      await checkProject(run, head);
      return undefined;
    case 'attempt':
      await attempt(run, step.task, await chooseCompanions(run, step, head), head);
      return undefined;
    case 'wait': {
      const nudged = await wait(run, step.until === null ? LONGEST_WAIT_MS : step.until - Date.now());
      return nudged || step.until !== null
        ? undefined
        : { ...STOPPED, message: 'Stopped after a week on pause.' };
    }
    case 'end':
      if (!awaitsPerson(step.ending)) return step.ending;
      conclude(run, step.ending);
      if (!(await wait(run, LONGEST_WAIT_MS))) return { ...step.ending, reason: 'stopped' };
      // Without another look at the plan: what the user has done to it since belongs to the next run.
      return run.state.stopping && run.state.marks.length === 0 ? STOPPED : undefined;
  }
}

async function checkProject(run: Run, commit: string): Promise<void> {
  const summary = `Project check on ${commit.slice(0, 7)}`;
  const { passed } = await run.during(perform('checkProject', summary, { runId: run.state.runId, commit }));
  const message =
    'The project check fails as things stand. Until it passes, a task with a check of its own is held to that alone.';
  const redAtStart = !passed && run.state.project.checkedAt === null;
  run.update(
    projectChecked(run.state, commit, passed),
    redAtStart ? [{ event: 'warning', type: 'red', message }] : [],
  );
}

/** A check that passes before any work is done could not show that its task had been done beside the others. */
async function chooseCompanions(
  run: Run,
  tasks: Pick<AttemptOrder, 'task' | 'companions'>,
  commit: string,
): Promise<TaskRef[]> {
  if (tasks.companions.length === 0) return [];
  const request = { runId: run.state.runId, commit, taskIds: tasksOf(tasks).map(({ id }) => id) };
  const { failing } = await run.during(
    perform('tryTaskChecks', "Try the tasks' checks before the work", request),
  );
  return failing.includes(tasks.task.id) ? tasks.companions.filter(({ id }) => failing.includes(id)) : [];
}

async function attempt(run: Run, next: TaskRef, companions: TaskRef[], base: string): Promise<void> {
  const { state, order } = attemptBegun(run.state, { task: next, companions, base }, Date.now());
  run.update(state, attemptBegunEvents(state));
  await run.publish();

  const { project } = run;
  const child = executeChild<typeof task>('task', {
    workflowId: `${workflowInfo().workflowId}/${slug(next.id)}/attempt-${order.key.number}`,
    args: [{ order, hint: recordOf(state, next.id)?.hint ?? null }],
    workflowTaskTimeout: workflowInfo().taskTimeoutMs,
    staticSummary: attemptSummary(state),
    staticDetails: attemptReason(state),
    typedSearchAttributes:
      project === null ? [] : attributes({ RalphProject: project, RalphTask: oneLine(next.id) }),
  });
  const result = trusted(await run.during(child), "the task's result");
  const after = attemptEnded(run.state, result.outcome, result.usage, Date.now());
  run.update(after, attemptEndedEvents(run.state, after, result, Date.now()));
}

/** Returns whether a signal ended the wait. */
async function wait(run: Run, ms: number): Promise<boolean> {
  await run.publish();
  return condition(() => run.nudged, ms);
}

/** Work that landed just before the stop still reaches the user's branch. */
async function stopNow(run: Run): Promise<Ending> {
  if (run.state.ending) return STOPPED;
  run.update({ ...run.state, stopping: true });
  try {
    const synced = await syncQuickly(run);
    const undelivered = 'Landed work is still to be rebased on your new commits; `ralph resume` does that.';
    if (!synced) run.update({ ...run.state, undelivered });
    return STOPPED;
  } catch (error) {
    return failureEnding(error, true);
  }
}

function conclude(run: Run, ending: Ending): void {
  const { state } = run;
  const event = endingEvent(ending, state, Date.now() - state.startedAt);
  run.update({ ...state, active: null, ending }, [event]);
}
