import { openCheckout, startRun } from '../../client/index.ts';
import { QUIET, useEnvironmentOf } from './api.ts';
import { CREW, says } from './crew.js';
import { plan, until } from './e2e.ts';
import { addRemote } from './github.js';
import { personPushes, roundOn, SUM } from './repair.ts';

/** A project with the files `own`, whose remote has a branch `topic` that adds `files`. Runs rounds on that branch. */
export function withPullRequest(sandbox, files, scripts, own = {}) {
  const project = says(sandbox.project({ ...SUM, ...plan('U1'), ...own }), scripts);
  const remote = addRemote(project);
  remote('config', 'receive.denyNonFastForwards', 'true');
  personPushes(project, 'topic', files, 'main');
  useEnvironmentOf(project);
  const run = openCheckout(project.dir).named('pr-12');
  const start = async (options) => {
    await startRun({ cwd: project.dir, agentCommand: CREW[1], ...options }, QUIET);
    const { state } = await until(() => {
      const snapshot = run.snapshot.read();
      return snapshot.state.stopReason && !snapshot.announcing && snapshot;
    });
    return { reason: state.stopReason.reason, stop: state.stopReason, ...state.pipeline.repair };
  };
  let rounds = 0;
  const round = (work, more = {}) => start({ ...roundOn(remote, ++rounds, work), ...more });
  const parents = (commit = 'topic') => remote('log', '-1', '--format=%P', commit).split(' ');
  return { project, remote, run, start, round, parents };
}
