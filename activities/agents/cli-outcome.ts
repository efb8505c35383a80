// Decides an agent CLI's outcome from what it reported and how its process ended.
import { relative } from 'node:path';
import type { AgentAnswer, AgentOutcome, Role } from '../../domain/agent/provider.ts';
import { tasksLeftOpen } from '../../domain/agent/unfinished.ts';
import { listed, oneLine } from '../../domain/text.ts';
import type { StepEnd } from '../../workspace/process/step.ts';
import { describeEnd } from '../../workspace/process/supervise.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import type { SlotContext } from '../context.ts';
import type { TranscriptFollower } from './transcripts/follower.ts';

/** The shell's exit codes for a program that is missing or cannot be executed. */
const NOT_RUNNABLE = [126, 127];

/** A builder with an open background task has not finished. Any other role's work is complete with its answer. */
export function outcomeOfAnswer(role: Role, { outcome, openTasks = [] }: AgentAnswer): AgentOutcome {
  return role === 'build' && outcome.kind === 'finished' && openTasks.length > 0
    ? tasksLeftOpen(openTasks)
    : outcome;
}

export function failureToStart(
  { run: { journal, checkout }, slot }: SlotContext,
  follower: TranscriptFollower,
  statedOutcome: AgentOutcome | undefined,
  end: StepEnd,
  stderr: string,
): AgentOutcome | undefined {
  const neverStarted = !statedOutcome && !follower.active && end.how === 'exited' && end.exitCode !== 0;
  if (!neverStarted && !NOT_RUNNABLE.includes(end.exitCode ?? 0)) return undefined;
  const lastErrorLine = readEnds(stderr, 2000).toString().trim().split('\n').at(-1) ?? '';
  const message = `The agent's last error output: ${oneLine(lastErrorLine, 400)}`;
  if (lastErrorLine)
    journal.append(`${slot.claim.owner}/stderr`, { event: 'warning', type: 'agent', message });
  return {
    kind: 'unusable',
    reason: `The agent could not start: it ${describeEnd(end)}. See ${relative(checkout.root, stderr)}.`,
    fix: 'program',
  };
}

export function outcomeOf(
  { denied }: TranscriptFollower,
  statedOutcome: AgentOutcome | undefined,
  end: StepEnd,
): AgentOutcome {
  if (!statedOutcome) return { kind: 'failed', reason: `the agent ${describeEnd(end)}` };
  if (statedOutcome.kind !== 'finished' || denied.length === 0) return statedOutcome;
  return { kind: 'failed', reason: `the agent was denied: ${listed(denied, 3)}` };
}
