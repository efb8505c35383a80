import { listed, oneLine, plural } from '../text.ts';
import type { AgentOutcome, BackgroundTask } from './provider.ts';

type Failed = Extract<AgentOutcome, { kind: 'failed' }>;

const failed = (reason: string): Failed => ({ kind: 'failed', reason });

export const STOPPED_MID_TOOL = failed('the agent stopped in the middle of a tool call');
export const OUTPUT_CUT = failed("the agent's reply was cut off at the model's output limit");

/** `turns` is null if the agent does not say what its limit was. */
export function turnLimitHit(turns: number | null): Failed {
  return failed(`the agent hit its ${turns ? `limit of ${plural(turns, 'turn')}` : 'turn limit'}`);
}

export function tasksLeftOpen(tasks: readonly BackgroundTask[]): Failed {
  const names = listed(
    tasks.flatMap(({ description }) => oneLine(description, 80) || []),
    3,
  );
  return failed(`the agent left ${plural(tasks.length, 'background task')} running${names && ` (${names})`}`);
}

/** A background command may be a test run, which is worth waiting for, or a server, which never ends. */
const BACKGROUND_COMMAND_WAIT_MS = 2 * 60_000;

/** How long an agent may stay silent after an answer before ralph stops it. */
export function waitAfterAnswer(
  openTasks: readonly BackgroundTask[],
  { afterResult, idle }: { afterResult: number; idle: number },
): number {
  if (openTasks.length === 0) return afterResult;
  if (openTasks.some(({ kind }) => kind === 'agent')) return idle;
  return Math.min(Math.max(BACKGROUND_COMMAND_WAIT_MS, afterResult), idle);
}
