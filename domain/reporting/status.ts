import { lastFailure } from '../attempt/task-record.ts';
import { durationMs } from '../config/duration.ts';
import { type Figures, figuresOf, totalsOf } from '../ledger/entries.ts';
import type { AgentCall, LedgerEntry } from '../ledger/schema.ts';
import type { PlanStatus, Task } from '../plan/task.ts';
import { causeOf, refOf } from '../recovery/dead-letter.ts';
import type { TaskSummary } from '../run/snapshot.ts';
import type { RunSpec } from '../run/spec.ts';
import { type Budget, NO_BUDGET } from '../run/spending/budget.ts';
import { NO_USAGE, type Usage } from '../run/spending/usage.ts';
import { activeOn, type Phase, phaseOf, type RunState } from '../run/state.ts';
import { waitingFor } from '../scheduling/provider-backoff.ts';
import { listed } from '../text.ts';
import type { Proof } from '../verification/proof.ts';
import { type DeadLetter, deadLetterOf } from './dead-letter-view.ts';
import { describeFailure } from './text/failure.ts';
import { describeRegression } from './text/regression.ts';
import { describeStop, describeUndelivered, type StopText } from './text/stop.ts';

export type TaskStatus = PlanStatus | 'running' | 'dead_letter';

/** An attempt or another entry of the ledger, with its totals. */
export type EntryView = LedgerEntry & Omit<Figures, 'durationMs'>;

/** The figures are summed over every role and every run of the plan. */
export interface TaskView extends Figures {
  id: string;
  title: string;
  status: TaskStatus;
  attempts: number;
  /** What showed that the task is done. Null if ralph did not land it. */
  proof: Proof | null;
  /** A landed task's criteria, and what proved each. Empty if its evidence manifest does not have them. */
  criteria: TaskSummary['criteria'];
  /** Why the builder of its last attempt did not finish. */
  unfinished: string | null;
  /** Why its last attempt did not land, or why the plan calls it blocked. */
  reason: string | null;
  /** The git ref that holds the work of a task that was set aside. */
  ref: string | null;
  /** The latest commit that landed the task. Null unless it is done. */
  commit: string | null;
  /** Its attempts and diagnoses in every run of the plan, oldest first. */
  ledger: EntryView[];
  /** Its dependencies, parent and stage in this run's plan. Absent if it has none. */
  edges?: TaskSummary['edges'];
}

export type RunningCall = Pick<AgentCall, 'role' | 'provider' | 'model'>;

/** What `ralph status --json` prints and `.ralph/run.json` holds. */
export interface Status {
  version: 1;
  state: Phase | 'idle';
  workflowId: string;
  runId: string | null;
  plan: string | null;
  branch: string | null;
  provider: string | null;
  tasks: TaskView[];
  parallel: number;
  /** `verifying`: the builder has ended, and its work is being checked, reviewed or landed. */
  agents: {
    slot: number;
    taskId: string;
    role: string;
    provider: string;
    since: string;
    verifying: boolean;
    /** Which candidate the agent builds, if its attempt has several. */
    candidate?: number;
    /** The attempt's folder under `.ralph/history`. `run.json` has neither this nor `call`. */
    attempt?: string;
    /** The builder, reviewer or other agent that is running now. Absent while only set-up or checks run. */
    call?: RunningCall;
  }[];
  /** The tasks whose work waits to land, in order. */
  queue: string[];
  /** What counts against this run's budget. */
  usage: Usage;
  /** What all runs of the plan have used. */
  total: Figures & { usage: Usage };
  /** The part of `total` that belongs to no task of the plan: a pipeline's own calls, and removed tasks. */
  otherEntries: EntryView[];
  budget: Budget;
  waitingUntil: string | null;
  waitingFor: string | null;
  deadLetters: DeadLetter[];
  /** Tasks whose check failed and then passed on the same files. */
  flaky: string[];
  pipeline: {
    id: string;
    phase: string;
    url: string | null;
    /** The pipeline's own agents that are running now, such as its planner. `run.json` does not have them. */
    calls?: RunningCall[];
  } | null;
  undelivered: string | null;
  /** The stop reason in words, under its documented JSON name. */
  ending: StopText | null;
}

/** The plan has no proofs, attempt counts or costs, so those are copied from the `known` summaries. */
export function summarise(tasks: readonly Task[], known: readonly TaskSummary[] = []): TaskSummary[] {
  const byId = new Map(known.map((task) => [task.id, task]));
  return tasks.map(({ id, title, status, blocker, dependsOn, parentId, stage }) => {
    const isOrdered = !!(dependsOn?.length || parentId || stage);
    const before = byId.get(id);
    const { attempts = 0, proof = null, criteria = [] } = (status === 'done' && before) || {};
    // A task that was reopened, or marked done by hand, no longer has the work of that builder.
    const unfinished =
      before && (before.status === 'done') === (status === 'done') ? before.unfinished : null;
    // A rewritten plan may give an old id to a new task.
    const same = before?.title === title ? before : undefined;
    return {
      id,
      title,
      status,
      commit: (status === 'done' && same?.commit) || null,
      ledger: same?.ledger ?? [],
      blocker: status === 'blocked' ? blocker : null,
      attempts,
      proof,
      criteria,
      unfinished,
      ...(isOrdered && { edges: { dependsOn, parentId, stage } }),
    };
  });
}

const entryView = (entry: LedgerEntry): EntryView => ({ ...figuresOf(totalsOf([entry])), ...entry });

export function ledgerView(ledger: readonly LedgerEntry[]): Figures & Pick<TaskView, 'ledger'> {
  return { ...figuresOf(totalsOf(ledger)), ledger: ledger.map(entryView) };
}

/** The totals of a plan, as `Status` has them. */
export function planTotals(
  tasks: readonly Pick<TaskSummary, 'ledger'>[],
  other: readonly LedgerEntry[],
): Pick<Status, 'total' | 'otherEntries'> {
  const totals = totalsOf([...other, ...tasks.flatMap(({ ledger }) => ledger)]);
  return { total: { ...figuresOf(totals), usage: totals.usage }, otherEntries: other.map(entryView) };
}

export function taskViews(tasks: readonly TaskSummary[], state: RunState | null): TaskView[] {
  const records = new Map(state?.records.map((record) => [record.taskId, record]));
  return tasks.map(
    ({ id, title, status, attempts, blocker, proof, criteria, unfinished, commit, ledger, edges }) => {
      const view: TaskView = {
        id,
        title,
        status,
        attempts,
        proof,
        criteria,
        unfinished,
        reason: blocker,
        ref: null,
        commit,
        ...ledgerView(ledger),
        ...(edges && { edges }),
      };
      const record = records.get(id);
      const active = state ? activeOn(state, id) : undefined;
      if (status === 'todo' && active?.batchedTaskIds.includes(id))
        return { ...view, status: 'running', attempts: 1, unfinished: null };
      if (!record || status === 'done' || status === 'skipped') return view;
      const failure = lastFailure(record);
      const reason = failure
        ? describeFailure(failure)
        : record.regression && describeRegression(record.regression);
      const tried = { ...view, attempts: record.attempts, reason };
      if (active?.key.taskId === id)
        return { ...tried, status: 'running', attempts: active.key.number, unfinished: null };
      return record.setAside
        ? { ...tried, status: record.setAside, reason: describeFailure(causeOf(record)), ref: refOf(record) }
        : tried;
    },
  );
}

function deadLetters(views: readonly TaskView[], state: RunState): DeadLetter[] {
  const records = new Map(state.records.map((record) => [record.taskId, record]));
  return views.filter(needsPerson).flatMap(({ id, title }) => {
    const record = records.get(id);
    return record?.setAside ? deadLetterOf(record, title) : [];
  });
}

/** A run that only verifies a hand-in does not apply the budget in its options, but keeps it for the next run. */
function budgetOf({ verifyOnly, options }: RunSpec, { costUsd, tokens, timeMs }: Budget): Budget {
  const { maxCost, maxTokens, maxTime }: Partial<RunSpec['options']> = verifyOnly ? options : {};
  return {
    costUsd: maxCost ?? costUsd,
    tokens: maxTokens ?? tokens,
    timeMs: maxTime ? durationMs(maxTime) : timeMs,
  };
}

export function runStatus(
  spec: RunSpec,
  state: RunState,
  tasks: readonly TaskSummary[],
  otherEntries: readonly LedgerEntry[] = [],
): Status {
  const phase = phaseOf(state);
  const views = taskViews(tasks, state);
  const backoff = phase === 'waiting' ? waitingFor(state) : undefined;
  return {
    version: 1,
    state: phase,
    workflowId: spec.workflowId,
    runId: spec.runId,
    plan: spec.files.plan.path,
    branch: spec.branch,
    // A run that only verifies handed-in work has no builder.
    provider: spec.verifyOnly ? null : (state.active[0]?.provider ?? state.providers[0] ?? null),
    tasks: views,
    parallel: state.limits.parallel,
    agents: state.active.map(
      ({ slot, key: { taskId }, role, provider, since, verifying = false, candidate }) => ({
        slot,
        taskId,
        role,
        provider,
        since: new Date(since).toISOString(),
        verifying,
        ...(candidate && { candidate: candidate.number }),
      }),
    ),
    queue: state.queue.map(({ taskId }) => taskId),
    usage: state.usage,
    ...planTotals(tasks, otherEntries),
    budget: budgetOf(spec, state.limits),
    waitingUntil: backoff ? new Date(backoff.until).toISOString() : null,
    waitingFor: backoff?.reason ?? null,
    deadLetters: deadLetters(views, state),
    flaky: state.flaky,
    pipeline: state.pipeline && {
      id: state.pipeline.id,
      phase: state.pipeline.phase,
      url: state.pipeline.publication?.urls.at(-1) ?? null,
    },
    undelivered: describeUndelivered(state.undelivered),
    ending: state.stopReason && describeStop(state.stopReason, spec),
  };
}

export function idleStatus(workflowId: string, plan: string | null, tasks: readonly TaskSummary[]): Status {
  return {
    version: 1,
    state: 'idle',
    workflowId,
    runId: null,
    plan,
    branch: null,
    provider: null,
    tasks: taskViews(tasks, null),
    parallel: 1,
    agents: [],
    queue: [],
    usage: NO_USAGE,
    ...planTotals(tasks, []),
    budget: NO_BUDGET,
    waitingUntil: null,
    waitingFor: null,
    deadLetters: [],
    flaky: [],
    pipeline: null,
    undelivered: null,
    ending: null,
  };
}

export function needsPerson(task: TaskView): boolean {
  return task.status === 'dead_letter' || task.status === 'blocked';
}

export function progressOf(tasks: readonly Pick<TaskView, 'status'>[]): { done: number; total: number } {
  const counted = tasks.filter((task) => task.status !== 'skipped');
  return { done: counted.filter((task) => task.status === 'done').length, total: counted.length };
}

export function flakyNote({ flaky }: Status): string | false {
  return flaky.length > 0 && `Flaky: for ${listed(flaky)}, a check failed and then passed on the same files.`;
}
