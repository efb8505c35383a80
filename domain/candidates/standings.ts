// Decides which of an attempt's candidates is chosen. An interrupted candidate drops out.
import type { z } from 'zod';
import type { AttemptKey, Recheck } from '../attempt/attempt.ts';
import type { Failure } from '../attempt/failure.ts';
import { BUILD_FINISHED } from '../attempt/outcome.ts';
import type { TaskRecord } from '../attempt/task-record.ts';
import { type Budget, budgetAfter } from '../run/spending/budget.ts';
import { addUsage, NO_USAGE } from '../run/spending/usage.ts';
import { type ActiveAgent, type RunState, recordOf, withCancelRequested, withRecord } from '../run/state.ts';
import type { contenderSchema } from './schema.ts';

/** The state of one candidate in an attempt that has several. Each candidate is an active agent. */
export type Contender = z.infer<typeof contenderSchema>;
export type ContendingAgent = ActiveAgent & { candidate: Contender };

/** The outcome of a candidate when another candidate was chosen. */
export type NotChosen =
  | { kind: 'not_chosen'; why: 'duplicate' | 'not_picked' }
  | { kind: 'not_chosen'; why: 'failed'; failure: Failure };

/**
 * Ranks failed candidates, best first: those that got furthest in verification, then those whose agent said
 * what it needs. Any other failure, such as that of a builder that changed nothing, ranks last.
 */
const FAILURE_ORDER: Failure['code'][] = [
  'environment',
  'unfinished',
  'check',
  'gate',
  'unusable_files',
  'declined',
  'question',
  'blocked',
];

export function contenderOf({ active }: RunState, { sequence }: AttemptKey): Contender | undefined {
  return active.find(({ key }) => key.sequence === sequence)?.candidate;
}

export function withContender(
  state: RunState,
  { sequence }: AttemptKey,
  change: Partial<Contender>,
): RunState {
  const active = state.active.map((agent) =>
    agent.key.sequence === sequence
      ? { ...agent, candidate: { ...agent.candidate, ...change } as Contender }
      : agent,
  );
  return { ...state, active };
}

/** The task's candidates that may still be chosen. */
export function contenders({ active }: RunState, taskId: string): ContendingAgent[] {
  return active.filter(
    (agent): agent is ContendingAgent =>
      agent.key.taskId === taskId &&
      !agent.cancelRequested &&
      !!agent.candidate &&
      !isDecided(agent.candidate),
  );
}

export const isDecided = ({ standing }: Contender): boolean =>
  standing.is === 'chosen' || standing.is === 'not_chosen';

export function isDuplicate(state: RunState, { taskId, sequence }: AttemptKey, tree: string): boolean {
  return contenders(state, taskId).some(
    ({ key, candidate }) => key.sequence !== sequence && candidate.work?.tree === tree,
  );
}

/** A candidate's sort key. The numbers are compared in order, and lower is better. */
function rankOf({ standing, work }: Contender): number[] {
  if (standing.is === 'passed') return [-standing.tasks, Number(!work?.changed), standing.doubts];
  if (standing.is !== 'failed') return [];
  const position = FAILURE_ORDER.indexOf(standing.failure.code);
  return [position < 0 ? FAILURE_ORDER.length : position, Number(!!standing.failure.agentError)];
}

function bestFirst(agents: readonly ContendingAgent[]): ContendingAgent[] {
  return agents.toSorted((a, b) => {
    const other = rankOf(b.candidate);
    return (
      rankOf(a.candidate)
        .map((value, index) => value - (other[index] ?? 0))
        .find(Boolean) ?? 0
    );
  });
}

/**
 * The candidates to choose from, best first: those that passed their checks, or else the best failure. Empty
 * while any candidate may still pass. Once one has passed, candidates without a slot are not awaited, because
 * the others may hold every slot.
 */
export function finalists(state: RunState, taskId: string): ContendingAgent[] {
  const all = contenders(state, taskId);
  const having = (is: Contender['standing']['is']): ContendingAgent[] =>
    all.filter(({ candidate }) => candidate.standing.is === is);
  if (having('building').length > 0) return [];
  if (having('passed').length > 0) return bestFirst(having('passed'));
  return having('waiting').length > 0 ? [] : bestFirst(having('failed')).slice(0, 1);
}

export function withWaitingCancelled(state: RunState, taskId: string): RunState {
  return withCancelRequested(
    state,
    ({ key, candidate }) => key.taskId === taskId && candidate?.standing.is === 'waiting',
  );
}

/**
 * The budget that is left for picking and verifying a candidate: the unspent shares of all the attempt's
 * candidates. `except` leaves out one candidate's usage.
 */
export function allowanceLeft(
  state: RunState,
  { key, allowance, candidate }: ContendingAgent,
  except?: AttemptKey,
): Budget {
  const used = state.active
    .filter((agent) => agent.key.taskId === key.taskId && agent.key.sequence !== except?.sequence)
    .reduce((sum, agent) => addUsage(sum, agent.candidate?.usage ?? NO_USAGE), NO_USAGE);
  // A candidate that has dropped out counts only in the run's usage.
  const ofRun = budgetAfter(state.limits, state.usage);
  const [costUsd = null, tokens = null] = (['costUsd', 'tokens'] as const).map((limit) => {
    const share = allowance[limit];
    return share === null ? null : Math.min(share * candidate.of, ofRun[limit] ?? Number.POSITIVE_INFINITY);
  });
  return budgetAfter({ ...allowance, costUsd, tokens }, used);
}

/**
 * Records the choice. The attempt's outcome is then the chosen candidate's, and the task's next attempt
 * continues from its work.
 */
export function candidateChosen(before: RunState, chosen: ContendingAgent): RunState {
  const { key, candidate } = chosen;
  const allowance = allowanceLeft(before, chosen, key);
  const active = before.active.map((one) =>
    one.key.sequence === key.sequence ? { ...one, allowance } : one,
  );
  let state = { ...before, active };
  for (const other of contenders(before, key.taskId)) {
    const is = other.key.sequence === key.sequence ? 'chosen' : 'not_chosen';
    state = withContender(state, other.key, { standing: { is } });
  }
  const record = recordOf(state, key.taskId);
  const own = record?.candidates?.[candidate.number - 1];
  if (!record || !own) return state;
  const runnersUp = finalists(before, key.taskId)
    .filter((other) => other.key.sequence !== key.sequence)
    .flatMap((other) => record.candidates?.[other.candidate.number - 1] ?? [])
    .map(({ earlier, slot }) => ({ earlier, slot }));
  const { earlier, slot } = own;
  return withRecord(state, { ...record, earlier, slot, candidates: undefined, runnersUp });
}

/** If the chosen candidate is refused, the next one that passed its checks is verified, in the same attempt. */
export function withRunnerUp(record: TaskRecord, { code }: Failure): TaskRecord | undefined {
  const [next, ...runnersUp] = record.runnersUp ?? [];
  // These two failures say nothing about the work.
  if (!next || record.takenOver || code === 'environment' || code === 'no_verdict') return undefined;
  return { ...record, ...next, runnersUp, recheck: BUILD_FINISHED };
}

/**
 * Records whether a candidate's work is finished, in case its attempt has to restart before one is chosen.
 */
export function withCandidateRecheck(
  state: RunState,
  { key, candidate }: Pick<ActiveAgent, 'key' | 'candidate'>,
  recheck: Recheck | null,
): RunState {
  const record = recordOf(state, key.taskId);
  if (!record?.candidates) return state;
  const candidates = record.candidates.map((one, index) =>
    index + 1 === candidate?.number ? { ...one, recheck } : one,
  );
  return withRecord(state, { ...record, candidates });
}
