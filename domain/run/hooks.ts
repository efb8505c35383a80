import type { RunEvent } from '../reporting/events.ts';

export const HOOKS = {
  before_iteration: 'Before each attempt.',
  after_iteration: 'After each attempt, however it ended.',
  task_done: 'For each task that has landed.',
  failure: 'After an attempt that was refused or blocked.',
  stop: 'When the run ends, or is left waiting for you.',
} as const;
export type HookName = keyof typeof HOOKS;

export interface HookCall {
  hook: HookName;
  env: Record<string, string>;
}

export function hookCalls(event: RunEvent): HookCall[] {
  if ('exitCode' in event)
    return [
      { hook: 'stop', env: { RALPH_STOP_REASON: event.reason, RALPH_EXIT_CODE: String(event.exitCode) } },
    ];
  if (event.event !== 'iteration' && event.event !== 'iteration_done') return [];
  const attempt = { RALPH_TASK_ID: event.taskId, RALPH_ATTEMPT: String(event.attempt) };
  if (event.event === 'iteration') return [{ hook: 'before_iteration', env: attempt }];

  const env = { ...attempt, RALPH_OUTCOME: event.class ?? event.outcome, RALPH_REASON: event.reason ?? '' };
  return [
    { hook: 'after_iteration', env },
    ...event.landed.map((id): HookCall => ({ hook: 'task_done', env: { ...env, RALPH_TASK_ID: id } })),
    ...(event.outcome === 'refused' || event.outcome === 'blocked'
      ? [{ hook: 'failure' as const, env }]
      : []),
  ];
}

/** What is worth telling someone who is not watching: the run has ended, waits, or needs them. */
export function noticeOf(event: RunEvent): string | undefined {
  if ('exitCode' in event) return `${event.message} ${event.next}`;
  if (event.event === 'set_aside') return `${event.taskId} needs you: ${event.reason}. ${event.next}`;
  // A back-off is announced once, not at every try.
  return event.event === 'waiting' && event.tries <= 1
    ? `Waiting until ${event.until}: ${event.reason}`
    : undefined;
}
