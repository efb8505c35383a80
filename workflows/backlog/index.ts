import { type BacklogStep, stoppingSteps } from '../../domain/backlog/next-steps.ts';
import {
  type BacklogInput,
  type BacklogItem,
  firstBacklogState,
  withItem,
} from '../../domain/backlog/state.ts';
import { describeBacklog } from '../../domain/backlog/text.ts';
import { forge, forgePolls } from '../shared/activities.ts';
import { Polling } from '../shared/polling.ts';

type Step = BacklogStep | { kind: 'show'; number: number };

/** Turns each open issue that has a label into a pipeline, and has its pull request followed. */
export function backlog(input: BacklogInput): Promise<BacklogInput> {
  const polling = new Polling(input);
  return polling.run({
    async advance() {
      const polled = await polling.poll(() => forgePolls.pollBacklog({ input: polling.input }));
      if (!polled) return true;
      await polling.save(polled.state);
      await takeAll(polling, [...polled.steps, ...showSteps(polled.steps, polled.outdated)], false);
      return false;
    },
    async stop() {
      const steps = stoppingSteps(polling.state);
      await takeAll(polling, steps, true);
      // A backlog must be able to stop while the forge is down.
      await takeAll(polling, showSteps(steps, []), true).catch(() => {});
      await polling.save({ ...polling.state, stopped: true, trouble: null });
    },
    restarted: () => firstBacklogState(polling.state),
    describe: () => describeBacklog(polling.input),
  });
}

function showSteps(steps: readonly BacklogStep[], outdated: readonly number[]): Step[] {
  return [...new Set([...steps.map(({ number }) => number), ...outdated])].map((number) => ({
    kind: 'show',
    number,
  }));
}

/** A step that fails does not hold up the other issues. Its error is thrown at the end. */
async function takeAll(
  polling: Polling<BacklogInput>,
  steps: readonly Step[],
  stopping: boolean,
): Promise<void> {
  const errors: unknown[] = [];
  for (const step of steps) {
    const item = await take(polling.input, step, stopping)?.catch((error) => void errors.push(error));
    if (item) await polling.save(withItem(polling.state, item));
  }
  if (errors.length > 0) throw errors[0];
}

function take(input: BacklogInput, step: Step, stopping: boolean): Promise<BacklogItem> | undefined {
  if (step.kind === 'work') return forge.workOnIssue({ input, number: step.number });
  const item = input.state.items.find(({ number }) => number === step.number);
  if (!item) return undefined;
  switch (step.kind) {
    case 'follow':
      return forge.followIssue({ input, item });
    case 'halt':
      return forge.haltIssue({ input, item, stage: step.stage });
    case 'unfollow':
      return forge.unfollowIssue({ input, item, stopping });
    case 'show':
      return forge.showProgress({ input, item });
  }
}
