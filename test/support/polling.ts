import { randomUUID } from 'node:crypto';
import { requireChange } from '../../activities/forge/wrapper.ts';
import { firstBacklogState, newItem } from '../../domain/backlog/state.ts';
import { followed, progress, RULES } from './follow.ts';
import { serveQueue } from './workflows.ts';

const ROUND = { number: 1, kind: 'ci', head: 'head', base: 'base', comments: [] };
const MERGING = { head: 'head', base: 'base', refusal: null, retryAt: 0 };
const NEED = { code: 'no_checks', detail: '' };

/** Every step that a pull request can take. The last one ends it. */
export const PULL_STEPS = [
  { kind: 'wait', activity: 'awaiting_ci' },
  { kind: 'need', need: NEED },
  { kind: 'rerun', checks: [] },
  { kind: 'begin_round', round: ROUND },
  { kind: 'end_round', round: ROUND, run: progress('done') },
  { kind: 'merge' },
  { kind: 'revert', checks: 'test', merging: MERGING },
];

/** Starts `pullRequest` or `backlog` with fake activities. Each poll takes the next of `polls`, and is idle after the last. */
export async function startPolling(type, polls, replaced = {}) {
  const world = { calls: [], polls: 0, saved: undefined };
  const poll = ({ input: { state } }) => {
    const next = polls[world.polls++];
    if (next instanceof Error) throw next;
    if (!next) requireChange(state, state, 1);
    return type === 'backlog'
      ? { state, steps: next, outdated: [] }
      : { state: { ...state, trouble: null }, step: next, head: 'head', base: 'base' };
  };
  const each = (names, body) => Object.fromEntries(names.map((name) => [name, body]));
  const usual = {
    ...each(['pollPull', 'pollBacklog'], poll),
    ...each(['rerunChecks', 'reportNeed', 'runRound', 'endRound', 'mergePull'], ({ input }) => input.state),
    ...each(
      ['followIssue', 'haltIssue', 'unfollowIssue', 'showProgress'],
      ({ item, stage = item.stage }) => ({ ...item, stage }),
    ),
    revertPull: ({ input }) => ({ ...input.state, need: NEED }),
    endFollow: ({ input, stage }) => ({ ...input.state, stage }),
    workOnIssue: ({ number }) => newItem({ number, title: 'T', url: 'u' }, 'b'),
    reportTrouble: () => ({}),
    savePolling: ({ input }) => void Object.assign(world, { saved: input }),
  };
  const noted = (name) => async (request) => {
    if (!/^(?:poll|save)/.test(name)) world.calls.push(name);
    return { ...(await (replaced[name] ?? usual[name])(request)), callId: request.callId };
  };
  const taskQueue = randomUUID();
  const client = await serveQueue(
    taskQueue,
    Object.fromEntries(Object.keys(usual).map((name) => [name, noted(name)])),
  );
  const input = {
    version: 1,
    revision: 1,
    spec: 'first',
    rules: { ...RULES, pollMs: 1, label: 'ralph' },
    state: type === 'backlog' ? firstBacklogState(null) : followed(),
  };
  const handle = await client.workflow.start(type, { workflowId: taskQueue, taskQueue, args: [input] });
  return { world, client, handle, input };
}
