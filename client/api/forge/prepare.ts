// Refuses what cannot work, before a backlog or a pull request is left to work unattended.
import type { PollingWorkflows } from '../../../activities/forge/backend.ts';
import { UserError } from '../../../domain/errors.ts';
import type { PollingInput } from '../../../domain/follow/polling.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import { budgetOptions } from '../../../domain/follow/state.ts';
import { ForgeError } from '../../../domain/forge/forge.ts';
import type { ForgeLocation } from '../../../domain/forge/location.ts';
import { type PipelineJob, providersOf, type RunOptions, type RunSpec } from '../../../domain/run/spec.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch } from '../../../workspace/git/refs.ts';
import { findToken, tokenAdvice } from '../../../workspace/github/index.ts';
import { withAbsolutePaths } from '../../../workspace/remote/run-manifest.ts';
import { openCheckout } from '../context.ts';
import { openSettings } from '../plan/project.ts';
import { requireCountable } from '../preflight/agents/provider.ts';
import { preflight } from '../preflight/index.ts';
import { budgetOf, githubOf } from '../preflight/spec.ts';
import { preflightRows, type SummaryRow } from '../preflight/summary.ts';
import { consentToSubmit } from '../remote/consent.ts';
import { requireTrust } from '../trust/require.ts';
import { followSpecOfRun, requireForge } from './spec.ts';
import type { ForgeTarget } from './target.ts';

/** Finds the repository on GitHub, and requires a token for it. */
export async function locateProject(cwd: string, base: string | undefined): Promise<ForgeLocation> {
  const project = openSettings({ cwd });
  await requireTrust(project);
  const { github, pipeline } = project.settings;
  const git = new Git(openCheckout(cwd).root);
  const startBranch = base ?? (await currentBranch(git));
  const location = await requireForge(git, {
    options: { cwd },
    github: githubOf(github),
    pipeline: { remote: pipeline.remote ?? null },
    startBranch,
  });
  if (await findToken(location)) return location;
  throw new UserError(`There is no token for ${location.host}.`, `${tokenAdvice(location)}.`);
}

/** Refuses `pipeline start --follow` now, rather than once the work is done. */
export async function requireFollowable(
  { cwd, remote }: ForgeTarget,
  { base, prPerParent }: Pick<PipelineJob, 'base' | 'prPerParent'>,
): Promise<void> {
  if (prPerParent)
    throw new UserError(
      'ralph follows one pull request for a pipeline, not a stack.',
      'Leave out --pr-per-parent, and later run `ralph pipeline follow` for each.',
    );
  // A team's workers have their own token.
  if (!remote) await locateProject(cwd, base);
}

/** For `catch`: puts a failed request of a command into words. */
export function explainForgeError(error: unknown): never {
  if (!(error instanceof ForgeError)) throw error;
  const isPassing = error.kind === 'rate_limit' || error.kind === 'unavailable';
  throw new UserError(error.message, isPassing ? 'Try again later.' : 'See `ralph help github`.');
}

/** The run options that a backlog or a pull request was last started with. */
export async function earlierOptions(
  workflows: PollingWorkflows,
  cwd: string,
  { spec, rules }: PollingInput,
): Promise<RunOptions> {
  const { options } = await workflows.readSpec(spec);
  return { ...withAbsolutePaths(options, openCheckout(cwd).root), ...budgetOptions(rules.budget) };
}

/** A daily budget needs an agent whose cost is known, as a run's own budget does. */
function requireCostKnown(spec: RunSpec): void {
  try {
    requireCountable(providersOf(spec), { costUsd: 1 }, spec.options.model ? {} : spec.tiers);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(error.message.replace('--max-cost (max_cost)', '--max-daily-cost'), error.next);
  }
}

/** The spec for runs with these options, and a summary of the settings that they will have. */
export async function prepareSpec(
  { remote }: ForgeTarget,
  options: RunOptions,
  { base, merge, needsCost }: { base: string; merge?: boolean; needsCost?: boolean },
): Promise<{ spec: FollowSpec; rows: SummaryRow[] }> {
  const git = new Git(openCheckout(options.cwd).root);
  const job: PipelineJob = { kind: 'pipeline', title: '', objective: '', base, merge };
  if (!remote) {
    // This run is never started. It is checked as each later run will be.
    const ready = await preflight({ ...options, name: 'trial', branch: 'ralph/trial', job });
    if (needsCost) requireCostKnown(ready.spec);
    const rows = preflightRows(ready).filter(([label]) => !['Plan', 'Pipeline', 'Lands on'].includes(label));
    return { spec: await followSpecOfRun(git, ready.spec), rows };
  }
  const { dir, settings } = openSettings(options);
  const spec = await followSpecOfRun(git, {
    options: { ...options, job },
    github: githubOf(settings.github),
    notify: { desktop: null, webhook: settings.notify.webhook ?? null },
    limits: budgetOf(settings.defaults),
    pipeline: { remote: settings.pipeline.remote ?? null },
    startBranch: base,
  });
  const { upstream, push } = spec.location;
  if (upstream.name !== push.name)
    throw new UserError(`A team's workers cannot push to the fork ${push.name}.`, 'Leave out --remote.');
  // Every clone on a worker has the one remote.
  const origin = { name: upstream.name, remote: 'origin' };
  const team = { startBranch: base, trusted: await consentToSubmit(options, dir) };
  return {
    spec: { ...spec, location: { ...spec.location, upstream: origin, push: origin }, team },
    rows: [],
  };
}
