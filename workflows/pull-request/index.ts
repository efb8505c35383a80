import type { FollowStep } from '../../domain/follow/next-step.ts';
import { roundBegun } from '../../domain/follow/rounds.ts';
import { type FollowInput, type FollowState, firstFollowState, needKey } from '../../domain/follow/state.ts';
import { describeFollow } from '../../domain/follow/text.ts';
import { forge, forgePolls } from '../shared/activities.ts';
import { Polling } from '../shared/polling.ts';

/** Follows one pull request until it is merged or closed. */
export function pullRequest(input: FollowInput): Promise<FollowInput> {
  const polling = new Polling(input);
  return polling.run({
    async advance() {
      const polled = await polling.poll(() => forgePolls.pollPull({ input: polling.input }));
      if (!polled) return true;
      await polling.save(polled.state);
      await polling.save(await take(polling, polled.step, polled));
      return polled.step.kind === 'end_round' || polled.step.kind === 'merge';
    },
    stop: async () => polling.save(await forge.endFollow({ input: polling.input, stage: 'stopped' })),
    restarted: (requested) => firstFollowState(requested.state, polling.state),
    describe: () => describeFollow(polling.state),
  });
}

/** Takes one step. An action that must not be repeated is recorded in the state before it is taken. */
async function take(
  polling: Polling<FollowInput>,
  step: FollowStep,
  { head, base }: { head: string; base: string },
): Promise<FollowState> {
  const { input, state } = polling;
  switch (step.kind) {
    case 'wait':
      return state;
    case 'need':
      return state.reported.includes(needKey(step.need))
        ? state
        : forge.reportNeed({ input, need: step.need });
    case 'rerun':
      return forge.rerunChecks({ input, checks: step.checks });
    case 'begin_round':
      await polling.save(roundBegun(state, step.round));
      return forge.runRound({ input: polling.input, round: step.round });
    case 'run_round':
      return forge.runRound({ input, round: step.round });
    case 'end_round':
      return forge.endRound({ input, round: step.round, run: step.run });
    case 'merge': {
      const merging = { head, base, refusal: null, retryAt: 0 };
      await polling.save({ ...state, merging });
      return forge.mergePull({ input: polling.input, merging });
    }
    case 'revert': {
      let reverted = await forge.revertPull({ input, merging: step.merging, checks: step.checks });
      if (reverted.need)
        reverted = await forge.reportNeed({ input: { ...input, state: reverted }, need: reverted.need });
      return forge.endFollow({ input: { ...input, state: reverted }, stage: 'reverted' });
    }
    case 'end':
      return forge.endFollow({ input, stage: step.stage });
  }
}
