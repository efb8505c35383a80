import { UserError } from '../../../domain/errors.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import type { ForgeLocation } from '../../../domain/forge/location.ts';
import type { RunOptions, RunSpec } from '../../../domain/run/spec.ts';
import type { Budget } from '../../../domain/run/spending/budget.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { locateForge } from '../../../workspace/github/index.ts';
import { withRelativePaths } from '../../../workspace/remote/run-manifest.ts';

/** The parts of a run's spec that following depends on. */
export interface FollowSettings extends Pick<RunSpec, 'options' | 'github' | 'notify' | 'startBranch'> {
  limits: Budget;
  pipeline: Pick<RunSpec['pipeline'], 'remote'>;
}

export async function requireForge(
  git: Git,
  { github, pipeline, options, startBranch }: Omit<FollowSettings, 'limits' | 'notify'>,
): Promise<ForgeLocation> {
  const location = await locateForge(git, github, {
    remote: pipeline.remote,
    branch: options.job?.base ?? startBranch,
  });
  if ('reason' in location)
    throw new UserError(
      location.reason,
      'Following pull requests needs a remote on GitHub. See `ralph help github`.',
    );
  return location;
}

/** `git` is at the root of the repository. */
export async function followSpecOfRun(git: Git, run: FollowSettings): Promise<FollowSpec> {
  const { job, plan, branch, name, iterations, maxCost, maxTokens, maxTime, ...options } = run.options;
  const { pollMs, ciRounds, reviewRounds, bots } = run.github;
  const { costUsd, tokens, timeMs } = run.limits;
  return {
    version: 1,
    options: withRelativePaths<RunOptions>(options, git.cwd),
    location: await requireForge(git, run),
    bots,
    rules: { pollMs, ciRounds, reviewRounds, merge: !!job?.merge, budget: { costUsd, tokens, timeMs } },
    notify: run.notify,
  };
}
