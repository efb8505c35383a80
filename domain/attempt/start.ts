import { type ActiveAgent, type RunState, recordOf, withAgent, withRecord } from '../run/state.ts';
import type { AgentResources } from '../scheduling/next-step.ts';
import type { AttemptInput, AttemptKey, PromptContext, Recheck, TaskRef } from './attempt.ts';
import { newRecord, type TaskRecord, withRecovery } from './task-record.ts';

const EARLIER_ATTEMPTS_KEPT = 4;

/** Records the start of an attempt, and returns what the attempt needs. */
export function attemptStarted(
  before: RunState,
  start: AgentResources & Pick<AttemptInput, 'task' | 'batchedTasks' | 'base'>,
  now: number,
): { state: RunState; active: ActiveAgent; input: AttemptInput; promptContext: PromptContext } {
  const { task, batchedTasks, base, provider, allowance } = start;
  const record = recordFor(before, task);
  const slot = interruptedSlot(before, record) ?? start.slot;
  const { remedy, tried } = record.recovery;
  const key = {
    runId: before.runId,
    sequence: before.sequence + 1,
    taskId: task.id,
    number: record.attempts + 1,
  };
  const earlier = remedy === 'restart' ? [] : record.earlier;
  const recheck = recheckFor(record, task);
  const workAlreadyLanded =
    (task.workAlreadyLanded && !record.redo) || (recheck?.why === 'submitted' && recheck.alreadyCommitted);
  // A subtask from a split is not split again, so that the plan cannot grow without limit.
  const isFromSplit = recordOf(before, task.parentId ?? '')?.recovery.tried.includes('split');
  const { state, active } = withAgent(before, {
    role: 'build',
    key,
    slot,
    allowance,
    provider,
    origin: base,
    title: task.title,
    batchedTaskIds: batchedTasks.map(({ id }) => id),
    since: now,
  });
  return {
    active,
    state: withRecord(state, {
      ...withRecovery(record, { remedy: null, tried: remedy ? [...tried, remedy] : tried }),
      fingerprint: task.fingerprint,
      title: task.title,
      recheck: null,
      slot,
      candidates: undefined,
      runnersUp: recheck?.why === 'finished' ? record.runnersUp : undefined,
      splittable: !workAlreadyLanded && !isFromSplit && !record.regression,
      earlier: withStart(earlier, key),
    }),
    input: {
      key,
      slot,
      task: { ...task, workAlreadyLanded },
      batchedTasks,
      alsoCheck: record.regression?.alsoCheck ?? [],
      hint: record.hint ?? undefined,
      guidance: state.guidance,
      origin: base,
      base,
      earlier,
      provider,
      allowance,

      recheck,
      // The approach is worked out once for each task. Slot 1 updates the summary that all slots share.
      preparationSteps: state.preparationSteps.filter((step) =>
        step === 'approach' ? record.attempts === 0 : slot === 1,
      ),
    },
    promptContext: promptContextOf(record),
  };
}

/** A task with a new title or new subtasks is different work under the same id, so it gets a new record. */
export function recordFor(state: RunState, task: TaskRef): TaskRecord {
  const known = recordOf(state, task.id);
  // A record that was created by a command, such as `requeue`, has no fingerprint yet.
  if (known?.fingerprint === '') return known;
  if (known && known.fingerprint.split('.')[0] === task.fingerprint.split('.')[0]) return known;
  const recheck = known?.recheck?.why === 'submitted' ? known.recheck : null;
  return { ...newRecord(task), hint: known?.hint ?? null, recheck, takenOver: known?.takenOver };
}

/** An interrupted attempt goes back to its slot if that is free, because its session can be resumed only there. */
function interruptedSlot({ active }: RunState, { slot, earlier, attempts }: TaskRecord): number | undefined {
  const wasInterrupted = earlier.some(({ number }) => number > attempts);
  return wasInterrupted && !active.some((agent) => agent.slot === slot) ? slot : undefined;
}

function recheckFor(record: TaskRecord, task: TaskRef): Recheck | null {
  const { recheck, recovery } = record;
  // Work that was finished or approved for an earlier wording of the task goes back to a builder.
  if (recheck && (recheck.why === 'submitted' || record.fingerprint === task.fingerprint)) return recheck;
  if (recovery.remedy === 'redo_setup') return { why: 'new_worktree' };
  const wasTransient = recovery.remedy === 'retry' && recovery.diagnosis?.category === 'transient';
  const isFirstTry = record.attempts === record.attemptsBeforeRequeue && !record.redo;
  return wasTransient || (task.workAlreadyLanded && isFirstTry) ? { why: 'may_pass' } : null;
}

function promptContextOf({
  history,
  conflicts,
  recovery: { diagnosis },
  question,
  hint,
  redo,
  regression,
}: TaskRecord): PromptContext {
  const last = history.at(-1);
  return {
    last: last ? { key: last.key, failure: last.failure } : null,
    conflicted: conflicts > 0,
    guidance: diagnosis && [diagnosis.summary, diagnosis.guidance].filter(Boolean).join('\n\n'),
    question,
    hint,
    redo,
    regression,
  };
}

/**
 * Adds an attempt to `earlier`. An interrupted attempt restarts under the same number. Of those starts, keep
 * the first, which may hold the only work, and the last, which holds the most.
 */
function withStart(earlier: readonly AttemptKey[], key: AttemptKey): AttemptKey[] {
  const kept = earlier.filter(
    (_, index) => index === earlier.length - 1 || earlier[index - 1]?.number !== key.number,
  );
  return [...kept, key].slice(-EARLIER_ATTEMPTS_KEPT);
}
