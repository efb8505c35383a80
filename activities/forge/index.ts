import { followInput } from '../../domain/follow/state.ts';
import type { ActivityWrapper } from '../wrapper.ts';
import type { Backend } from './backend.ts';
import { backlogActivities } from './backlog/index.ts';
import { notice } from './context.ts';
import type { ForgeActivities } from './contract.ts';
import { pullActivities } from './pull/index.ts';
import { forgeActivity } from './wrapper.ts';

export function forgeActivities(wrap: ActivityWrapper, openBackend: () => Promise<Backend>): ForgeActivities {
  const activity = forgeActivity(wrap, openBackend);
  return {
    ...pullActivities(activity),
    ...backlogActivities(activity),
    reportTrouble: activity(async (context, { input: { state }, message }) => {
      const what = 'number' in state ? 'follow this pull request' : 'work through the backlog';
      await notice(
        context,
        'trouble',
        'url' in state ? state.url : null,
        `ralph cannot ${what}, and keeps trying. ${message}`,
      );
      return {};
    }),
    savePolling: wrap(async ({ input }) => {
      (await openBackend()).save(input);
      return {};
    }),
    startFollowing: wrap(async ({ runId, start }) => {
      const backend = await openBackend();
      const { spec, job } = await backend.specOfPipeline(runId);
      const settings = { spec: await backend.storeSpec(spec), rules: spec.rules };
      const { title, issue = null } = job;
      await backend.start(
        followInput({ ...start, title, issue }, settings, await backend.readFollow(start.number)),
      );
      return { runId };
    }),
  };
}
