import { setAside, withNewAttempts } from '../recovery/remediation.ts';
import { budgetLeft } from '../run/budget.ts';
import {
  type ActiveAgent,
  activeOn,
  lastAllowedAttempt,
  type RunState,
  recordOf,
  withRecord,
} from '../run/state.ts';
import { addUsage, type Usage } from '../run/usage.ts';
import type { AgentResources } from '../scheduling/next-step.ts';
import { providerAccepted, providerRefused } from '../scheduling/provider-backoff.ts';
import type { ScheduleSnapshot } from '../scheduling/schedule-snapshot.ts';
import {
  type AttemptInput,
  type AttemptKey,
  type AttemptOutcome,
  type Interruption,
  type Landed,
  type PromptContext,
  refusal,
  UNCHANGED,
} from './attempt.ts';
import {
  classify,
  type FailedAttempt,
  mustWorkAlone,
  newRecord,
  stall,
  type TaskRecord,
  withFailedAttempt,
  withRecovery,
} from './task-record.ts';

const EARLIER_ATTEMPTS_KEPT = 4;
const FLAKY_KEPT = 50;
const CONTESTED_KEPT = 20;
/** Beyond that it may be the task that brings hosts down. */
const LOSSES_TOLERATED = 2;

/** `written` edits have gone into the plan, except that those of the `unedited` tasks could not be made. */
export function withSchedule(
  state: RunState,
  schedule: ScheduleSnapshot,
  written: number,
  unedited: readonly string[],
  landing: boolean,
): RunState {
  const released = new Set(schedule.released.filter((id) => !activeOn(state, id)));
  // The task that has the turn is settled because it has just landed.
  const dropped = ({ key, role, companions }: ActiveAgent): boolean =>
    !landing &&
    [key.taskId, ...companions].some((id) =>
      (role === 'build' ? schedule.outdated : schedule.released).includes(id),
    );
  const rewritten = new Set(schedule.rewritten);
  const updated = (record: TaskRecord): TaskRecord => {
    if (unedited.includes(record.taskId))
      return withRecovery(
        { ...record, setAside: 'dead_letter' },
        { failure: 'its remedy could not be written into the plan' },
      );
    return rewritten.has(record.taskId)
      ? withRecovery(withNewAttempts(record), { remedy: null, diagnosis: null })
      : record;
  };
  return {
    ...state,
    counts: schedule.counts,
    active: state.active.map((one) => (dropped(one) ? { ...one, released: true } : one)),
    edits: state.edits.slice(written),
    records: state.records.filter((record) => !released.has(record.taskId)).map(updated),
  };
}

/** A task has given the project its first check, which is tried before the next task starts. */
export function checkFound(state: RunState): RunState {
  return state.project.check === 'none' ? { ...state, project: { check: 'red', checkedAt: null } } : state;
}

export function projectChecked(state: RunState, commit: string, passed: boolean): RunState {
  return { ...state, project: { check: passed ? 'green' : 'red', checkedAt: commit } };
}

export function attemptBegun(
  state: RunState,
  {
    task,
    companions,
    base,
    provider,
    slot,
    allowance,
  }: AgentResources & Pick<AttemptInput, 'task' | 'companions' | 'base'>,
  now: number,
): { state: RunState; active: ActiveAgent; input: AttemptInput; promptContext: PromptContext } {
  // Under a new title or with new parts, the id stands for other work, which starts afresh.
  const known = recordOf(state, task.id);
  const same = known?.fingerprint.split('.')[0] === task.fingerprint.split('.')[0];
  const record = known && same ? known : { ...newRecord(task), hint: known?.hint ?? null };
  const { remedy, diagnosis, tried } = record.recovery;
  const key = {
    runId: state.runId,
    sequence: state.sequence + 1,
    taskId: task.id,
    number: record.attempts + 1,
  };
  const earlier = remedy === 'restart' ? [] : record.earlier;
  const transient = remedy === 'retry' && diagnosis?.category === 'transient';
  const plain = transient || (task.standsForParts && record.attempts === record.forgiven);
  // A split is not split again, so that the plan cannot grow without end.
  const ofSplit = recordOf(state, task.parentId ?? '')?.recovery.tried.includes('split');
  const last = record.history.at(-1);
  const active: ActiveAgent = {
    role: 'build',
    key,
    slot,
    allowance,
    provider,
    origin: base,
    title: task.title,
    companions: companions.map(({ id }) => id),
    since: now,
    released: false,
  };
  const alone = state.active.length === 0 && (state.limits.parallel === 1 || mustWorkAlone(record));
  const { sequence, taskId } = key;
  const queue = alone
    ? [{ sequence, taskId, stay: 0, origin: base, tree: null, placement: null, turn: true }]
    : state.queue;
  return {
    active,
    input: {
      key,
      slot,
      task,
      companions,
      base,
      earlier,
      provider,
      allowance,
      alone,
      origin: base,
      projectCheck: state.project.check,
      recheck:
        (record.fingerprint === task.fingerprint ? record.recheck : null) ??
        (remedy === 'redo_setup' ? 'setup' : plain ? 'plain' : null),
      reviewer: state.reviewer ?? provider,
      reviewEach: state.reviewEach,
      // One slot keeps the summary up to date for all.
      preludes: state.preludes.filter((preparationStep) =>
        preparationStep === 'approach' ? record.attempts === 0 : slot === 1,
      ),
    },
    promptContext: {
      last: last ? { key: last.key, reason: last.reason } : null,
      clashed: record.clashes > 0,
      guidance: diagnosis && [diagnosis.summary, diagnosis.guidance].filter(Boolean).join('\n\n'),
      question: record.question,
      hint: record.hint,
    },
    state: withRecord(
      { ...state, sequence, active: [...state.active, active], queue },
      {
        ...withRecovery(record, { remedy: null, tried: remedy ? [...tried, remedy] : tried }),
        fingerprint: task.fingerprint,
        recheck: null,
        splittable: !task.standsForParts && !ofSplit,
        earlier: withStart(earlier, key),
      },
    ),
  };
}

/** Of several starts on one attempt, the first may hold the only work, and the last holds the most. */
function withStart(earlier: readonly AttemptKey[], key: AttemptKey): AttemptKey[] {
  const kept = earlier.filter(
    (_, index) => index === earlier.length - 1 || earlier[index - 1]?.number !== key.number,
  );
  return [...kept, key].slice(-EARLIER_ATTEMPTS_KEPT);
}

export function withUsage(state: RunState, usage: Usage): RunState {
  return { ...state, usage: addUsage(state.usage, usage) };
}

/** Frees the agent's slot and its place in the queue, and books what it has spent. */
export function agentEnded(state: RunState, { key: { sequence } }: ActiveAgent, usage: Usage): RunState {
  return {
    ...withUsage(state, usage),
    active: state.active.filter(({ key }) => key.sequence !== sequence),
    queue: state.queue.filter((entry) => entry.sequence !== sequence),
  };
}

export function interrupted(
  state: RunState,
  active: Pick<ActiveAgent, 'provider' | 'released' | 'since'>,
  outcome: Interruption,
  now: number,
): RunState {
  switch (outcome.kind) {
    case 'stopped': {
      const outOfTime = (budgetLeft(state, now).timeMs ?? 1) <= 0;
      return active.released || outOfTime ? state : { ...state, stopping: true };
    }
    case 'lost':
      return state;
    case 'over_budget':
      // The next step finds the budget spent, unless it has been raised meanwhile.
      return providerAccepted(state, active.provider, active.since);
    default:
      return providerRefused(state, active.provider, outcome, now);
  }
}

export function attemptEnded(
  before: RunState,
  active: ActiveAgent,
  { outcome, usage }: { outcome: AttemptOutcome; usage: Usage },
  now: number,
): RunState {
  const { key, provider, since } = active;
  const record = recordOf(before, key.taskId);
  const state = agentEnded(before, active, usage);
  if (!record) return state;
  const spent = {
    ...providerAccepted(providerAccepted(state, state.reviewer ?? provider, since), provider, since),
    iterations: state.iterations + 1,
    fruitless: state.fruitless + 1,
  };

  switch (outcome.kind) {
    case 'landed':
      return landed(spent, key, outcome);
    case 'refused': {
      const { reason, signature, tree, approvable } = outcome;
      return refused(spent, record, {
        key,
        class: classify(record.history, outcome),
        approvable,
        reason,
        signature,
        tree,
      });
    }
    case 'clashed': {
      const { reason, files } = outcome;
      const tried: FailedAttempt = {
        key,
        class: 'partial_progress',
        reason,
        signature: `clash ${key.sequence}`,
        tree: null,
      };
      const contested = [...new Set([...files, ...record.contested])].slice(0, CONTESTED_KEPT);
      return withRecord(spent, {
        ...withFailedAttempt(record, tried),
        clashes: record.clashes + 1,
        contested,
      });
    }
    case 'blocked': {
      const { reason, question } = outcome;
      const tried: FailedAttempt = {
        key,
        class: question ? 'needs_person' : 'blocked',
        reason,
        signature: reason,
        tree: null,
      };
      return setAside(spent, { ...withFailedAttempt(record, tried), question }, 'blocked');
    }
    case 'outrun':
      return withRecord(state, { ...record, recheck: 'review' });
    case 'lost': {
      if (record.losses < LOSSES_TOLERATED)
        return withRecord(state, {
          ...record,
          losses: record.losses + 1,
          recheck: outcome.reviewing ? 'review' : null,
        });
      const reason = `${LOSSES_TOLERATED + 1} hosts in a row were lost while they worked on it`;
      return refused(spent, record, { key, class: 'failed', ...refusal(reason), tree: null });
    }
    default: {
      if (!outcome.reviewing) return interrupted(state, active, outcome, now);
      const finished = withRecord(state, { ...record, recheck: 'review' });
      return interrupted(finished, { ...active, provider: state.reviewer ?? active.provider }, outcome, now);
    }
  }
}

function landed(
  state: RunState,
  key: AttemptKey,
  { taskIds, unproved, commit, projectGreen, flaky }: Landed,
): RunState {
  const counted: RunState = {
    ...state,
    landed: state.landed + 1,
    tasksDone: state.tasksDone + taskIds.length,
    fruitless: 0,
    flaky: flaky ? [...state.flaky, key.taskId].slice(-FLAKY_KEPT) : state.flaky,
    records: state.records.filter(({ taskId }) => !taskIds.includes(taskId)),
    // An agent that gets one task done is not one that can change nothing.
    deaths: state.deaths.filter((id) => recordOf(state, id)?.history.at(-1)?.signature !== UNCHANGED),
  };
  // What was done for the unproved tasks has landed with the rest, so no earlier work is to be brought back.
  const settled = unproved.reduce((sofar, { task, reason, signature }) => {
    const record = { ...(recordOf(sofar, task.id) ?? newRecord(task)), earlier: [key] };
    return refused(sofar, record, { key, class: 'partial_progress', reason, signature, tree: null });
  }, counted);
  return state.project.check === 'none' || projectGreen === null
    ? settled
    : projectChecked(settled, commit, projectGreen);
}

function refused(state: RunState, before: TaskRecord, tried: FailedAttempt): RunState {
  const record = { ...withFailedAttempt(before, tried), losses: 0 };
  const exhausted = record.attempts >= lastAllowedAttempt(state, record.taskId);
  // A diagnosis that came to nothing is not paid for again.
  const wanted = state.diagnoses && record.recovery.failure === null;
  const due = withRecovery(record, { due: wanted ? (exhausted ? 'exhausted' : stall(record)) : null });
  return exhausted ? setAside(state, due, 'dead_letter') : withRecord(state, due);
}
