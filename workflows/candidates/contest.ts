// Runs one candidate of an attempt that has several. The candidates share nothing but the run's state.
import { condition, isCancellation } from '@temporalio/workflow';
import type { AttemptKey } from '../../domain/attempt/attempt.ts';
import { type AttemptResult, BUILD_FINISHED } from '../../domain/attempt/outcome.ts';
import {
  allowanceLeft,
  type Contender,
  type ContendingAgent,
  candidateChosen,
  contenderOf,
  finalists,
  isDecided,
  isDuplicate,
  type NotChosen,
  withCandidateRecheck,
  withContender,
  withWaitingCancelled,
} from '../../domain/candidates/standings.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/spending/usage.ts';
import type { Refused, VerificationInput } from '../../domain/verification/verification.ts';
import type { AgentSteps } from '../loop/agent-steps.ts';
import { commands } from '../shared/activities.ts';
import type { Run } from '../shared/run/run.ts';
import type { pick } from './pick.ts';

function update(run: Run, key: AttemptKey, change: Partial<Contender>): void {
  run.update(withContender(run.state, key, change));
}

const isChosen = (run: Run, key: AttemptKey): boolean =>
  contenderOf(run.state, key)?.standing.is === 'chosen';

/** Does nothing for an attempt with one candidate. */
export function enterContest(run: Run, key: AttemptKey): void {
  if (contenderOf(run.state, key)?.standing.is === 'waiting')
    update(run, key, { standing: { is: 'building' } });
}

/**
 * Checks a candidate on its origin, and waits until one of the attempt's candidates is chosen. `verdict` is
 * null if this candidate is chosen. Its verification then reuses the check results that are stored in its
 * slot.
 */
export async function compete(
  run: Run,
  steps: AgentSteps,
  input: VerificationInput,
  built: Usage,
): Promise<{ verdict: Refused | NotChosen | null; usage: Usage }> {
  const { key, candidate } = input;
  const { runId } = key;
  if (isDuplicate(run.state, key, candidate.tree))
    return { verdict: { kind: 'not_chosen', why: 'duplicate' }, usage: NO_USAGE };
  update(run, key, { work: candidate, usage: built });
  // Mark the build as finished, so that no builder is paid again if the run ends before this candidate has an
  // outcome.
  run.update(
    withCandidateRecheck(run.state, { key, candidate: contenderOf(run.state, key) }, BUILD_FINISHED),
  );
  const inspection = await commands.inspectCandidate({ runId, input });
  const checked = await commands.checkCandidate({ runId, input, inspection });
  if (checked.kind === 'refused') return { verdict: checked, usage: NO_USAGE };

  const standing = { is: 'passed', tasks: checked.taskIds.length, doubts: checked.reasons.length } as const;
  update(run, key, { standing });
  let usage = NO_USAGE;
  await awaitChoice(run, key, async (passed) => {
    const allowance = allowanceLeft(run.state, passed[0] as ContendingAgent);
    const canPay = [allowance.costUsd, allowance.tokens].every((left) => (left ?? 1) > 0);
    if (passed.length === 1 || !input.reviewEnabled || !canPay) return null;
    const choices = passed
      .map(({ candidate: { number, work } }) => ({ number, commit: work?.commit ?? '' }))
      .sort((a, b) => a.number - b.number);
    const picked = await steps.runChild<typeof pick>(
      { type: 'pick' },
      { ...input, allowance, finalists: choices },
    );
    usage = picked.usage;
    update(run, key, { usage: addUsage(built, usage) });
    return picked.number;
  });
  return { verdict: isChosen(run, key) ? null : { kind: 'not_chosen', why: 'not_picked' }, usage };
}

/**
 * A candidate's failure counts against the task only if all candidates have failed, and this one ranks best.
 */
export async function settle(run: Run, key: AttemptKey, result: AttemptResult): Promise<AttemptResult> {
  const { outcome } = result;
  const contender = contenderOf(run.state, key);
  if (!contender || isDecided(contender) || (outcome.kind !== 'refused' && outcome.kind !== 'blocked'))
    return result;
  const { failure } = outcome;
  update(run, key, { standing: { is: 'failed', failure }, usage: result.usage });
  try {
    await awaitChoice(run, key, async () => null);
  } catch (error) {
    if (!isCancellation(error)) throw error;
    return { ...result, outcome: { kind: 'stopped', recheck: contender.work ? BUILD_FINISHED : null } };
  }
  return isChosen(run, key) ? result : { ...result, outcome: { kind: 'not_chosen', why: 'failed', failure } };
}

/**
 * Waits for the choice. The best-ranked finalist calls `choose`, and is chosen itself unless that returns
 * another's number.
 */
async function awaitChoice(
  run: Run,
  key: AttemptKey,
  choose: (among: ContendingAgent[]) => Promise<number | null>,
): Promise<void> {
  const current = (): ContendingAgent[] => finalists(run.state, key.taskId);
  const decided = (): boolean => isDecided(contenderOf(run.state, key) as Contender);
  while (!decided()) {
    await condition(() => decided() || current()[0]?.key.sequence === key.sequence);
    if (decided()) return;
    run.update(withWaitingCancelled(run.state, key.taskId));
    const number = await choose(current());
    // There may be no finalist left, if the run has cancelled them all meanwhile.
    const chosen = current().find(({ candidate }) => candidate.number === number) ?? current()[0];
    if (chosen) run.update(candidateChosen(run.state, chosen));
  }
}
