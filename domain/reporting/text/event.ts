import { TRIGGERS } from '../../attempt/task-record.ts';
import { EXIT, STOP_CATEGORIES } from '../../run/stop-reason.ts';
import type { WorkflowEvent } from '../../run/workflow-events.ts';
import { oneLine } from '../../text.ts';
import type { AdviceContext } from '../advice.ts';
import type { RunEvent } from '../events.ts';
import { repetitionOf } from '../labels.ts';
import { describeFailure, describePersonAction } from './failure.ts';
import { describeCall } from './pipeline.ts';
import { describeFailingChecks, describeRegressionStatus } from './regression.ts';
import { describeStop } from './stop.ts';

type EventOf<Name extends WorkflowEvent['event']> = Extract<WorkflowEvent, { event: Name }>;
type Outcome = EventOf<'attempt_ended'>['outcome'];

/** Two outcomes have other names in `--json` output and in stored files, which scripts depend on. */
export function publicOutcome(kind: Outcome): Extract<RunEvent, { event: 'iteration_done' }>['outcome'] {
  if (kind === 'conflict') return 'clashed';
  return kind === 'stale_base' ? 'outrun' : kind;
}

const NOT_CHOSEN = {
  duplicate: 'another candidate has the same files',
  not_picked: 'it passed its checks, and another candidate was chosen',
};

/** Why an attempt, or one of its candidates, did not land. Null if it did, or was interrupted. */
export function describeEnd({ failure, notChosen }: EventOf<'attempt_ended'>): string | null {
  const cause = failure && describeFailure(failure);
  if (!notChosen) return cause;
  const why = notChosen.why === 'failed' ? oneLine(cause ?? '', 160) : NOT_CHOSEN[notChosen.why];
  return `${why}; its work is under ${notChosen.ref}`;
}

/** Puts a workflow's event into words, in the documented form that views and scripts read. */
export function toRunEvent(event: WorkflowEvent, context: AdviceContext): RunEvent {
  const warning = (type: string, message: string): RunEvent => ({ event: 'warning', type, message });
  switch (event.event) {
    case 'attempt_ended': {
      const { outcome, failure, providerError, durationMs, notChosen, ...rest } = event;
      const reason = describeEnd(event) ?? providerError;
      const repetition = failure && event.class && repetitionOf({ class: event.class, failure });
      return {
        ...rest,
        event: 'iteration_done',
        outcome: publicOutcome(outcome),
        reason,
        ...(repetition && { repetition }),
        duration_ms: durationMs,
      };
    }
    case 'batched_task_failed':
      return warning('unproved', `${event.taskId} is not done: ${describeFailure(event.failure)}.`);
    case 'runner_up':
      return {
        event: 'notice',
        message: `Another candidate of ${event.taskId} has passed its checks, and is verified next.`,
      };
    case 'diagnosis_started':
      return { event: 'diagnosing', n: event.n, taskId: event.taskId, why: TRIGGERS[event.trigger] };
    case 'diagnosis_failed': {
      const { taskId, detail } = event;
      return {
        event: 'warning',
        type: 'diagnosis',
        taskId,
        message: `${taskId} could not be diagnosed: ${detail}.`,
      };
    }
    case 'keep_work_failed':
      return warning(
        'work',
        `The work on ${event.taskId} could not be saved under its ref yet: ${event.detail}`,
      );
    case 'task_set_aside': {
      const { taskId, status, cause, ref, action } = event;
      const [reason, next] = [describeFailure(cause), describePersonAction(taskId, action)];
      return { event: 'set_aside', taskId, status, reason, ref, next };
    }
    case 'regression': {
      const { status, regression } = event;
      const { taskId, commit, brokenBy } = regression;
      const message = describeRegressionStatus(regression, status);
      return { event: 'regression', taskId, status, commit, brokenBy, message };
    }
    case 'regression_review_failed':
      return warning('review', `The broken check of ${event.taskId} could not be reviewed: ${event.detail}`);
    case 'done_checks_failing':
      return warning('regression', describeFailingChecks(event.failing));
    case 'fallback_unusable':
      return warning('provider', `The fallback ${event.provider} cannot be used: ${event.detail}`);
    case 'call_failed':
      return warning(event.call.kind, `The ${describeCall(event.call)} failed: ${event.detail}.`);
    case 'announcement_failed':
      return warning('notice', event.detail);

    case 'paused':
      return { event: 'notice', message: 'Paused: no new attempt will start.' };
    case 'resumed':
      return { event: 'notice', message: 'Resumed.' };
    case 'stopping':
      return {
        event: 'notice',
        message: `Stopping after the current attempt${event.agents > 1 ? 's' : ''}.`,
      };
    case 'run_stopped':
      return stopEvent(event, context);
    default:
      return event;
  }
}

function stopEvent(event: EventOf<'run_stopped'>, context: AdviceContext): RunEvent {
  const { exitCode, phase } = STOP_CATEGORIES[event.stopReason.reason];
  const common = { ...describeStop(event.stopReason, context), exitCode };
  if (phase === 'done')
    return { event: 'complete', ...common, tasks_done: event.tasksDone, total_duration_ms: event.durationMs };
  if (phase === 'failed') return { event: 'failed', ...common, error: common.message };
  if (exitCode === EXIT.needsPerson)
    return { event: 'stuck', ...common, iterations_without_progress: event.attemptsSinceLanding };
  return { event: 'stopped', ...common };
}
