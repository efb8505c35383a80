import type { RunEvent } from '../reporting/events.ts';
import { withFullStop } from '../text.ts';
import type { WorkflowEvent } from './workflow-events.ts';

export const HOOKS = {
  before_iteration: 'Before each attempt.',
  after_iteration: 'After each attempt, however it ended.',
  task_done: 'For each task that has landed.',
  failure: 'After an attempt that was refused, or whose agent could not go on.',
  stop: 'When the run ends, or is left waiting for you.',
} as const;

export type HookName = keyof typeof HOOKS;

export interface HookCall {
  hook: HookName;
  /** For `task_done`: which of the attempt's tasks landed. */
  taskId?: string;
}

/** The hooks that an event triggers, in order. */
export function hookCalls(event: WorkflowEvent): HookCall[] {
  if (event.event === 'run_stopped') return [{ hook: 'stop' }];
  if (event.event === 'iteration') return (event.candidate ?? 1) === 1 ? [{ hook: 'before_iteration' }] : [];
  if (event.event !== 'attempt_ended' || event.outcome === 'not_chosen') return [];
  const failed = event.outcome === 'refused' || event.outcome === 'blocked';
  return [
    { hook: 'after_iteration' },
    ...event.landed.map((taskId): HookCall => ({ hook: 'task_done', taskId })),
    ...(failed ? [{ hook: 'failure' as const }] : []),
  ];
}

export function hookEnvironment({ hook, taskId }: HookCall, event: RunEvent): Record<string, string> {
  const env = { RALPH_HOOK: hook };
  if ('exitCode' in event)
    return { ...env, RALPH_STOP_REASON: event.reason, RALPH_EXIT_CODE: String(event.exitCode) };
  if (event.event !== 'iteration' && event.event !== 'iteration_done') return env;
  const attempt = { ...env, RALPH_TASK_ID: taskId ?? event.taskId, RALPH_ATTEMPT: String(event.attempt) };
  if (event.event === 'iteration') return attempt;
  return { ...attempt, RALPH_OUTCOME: event.class ?? event.outcome, RALPH_REASON: event.reason ?? '' };
}

/** Notify the user when the run stops, when a task needs them, and at the start of a wait for a provider. */
export function needsNotification(event: WorkflowEvent): boolean {
  if (event.event === 'waiting') return event.tries <= 1;
  return event.event === 'run_stopped' || event.event === 'task_set_aside';
}

export function notificationText(event: RunEvent): string {
  if ('exitCode' in event) return `${event.message} ${event.next}`;
  if (event.event === 'set_aside')
    return `${event.taskId} is set aside: ${withFullStop(event.reason)} ${event.next}`;
  return event.event === 'waiting' ? `Waiting until ${event.until}: ${event.reason}` : '';
}
