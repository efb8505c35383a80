import { remoteOf } from '../../../activities/forge/commits.ts';
import { UserError } from '../../../domain/errors.ts';
import { type FollowStart, followInput, isFollowed } from '../../../domain/follow/state.ts';
import { type Forge, ForgeError, type PullRequest } from '../../../domain/forge/forge.ts';
import type { ForgeLocation } from '../../../domain/forge/location.ts';
import { pullIn } from '../../../domain/pipeline/publication.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { currentBranch } from '../../../workspace/git/refs.ts';
import { openForge, parseReference } from '../../../workspace/github/index.ts';
import { lastRunOn } from '../../../workspace/store/earlier-runs.ts';
import { openCheckout } from '../context.ts';
import { agentOf } from '../pipeline/single-phase.ts';
import type { SummaryRow } from '../preflight/summary.ts';
import type { Say } from '../run/runtime.ts';
import { mergeOptions } from '../run/start.ts';
import { earlierOptions, explainForgeError, locateProject, prepareSpec } from './prepare.ts';
import { type ForgeTarget, withWorkflows } from './target.ts';

/** Without `given`: the pull request of the current branch, or else that of the checkout's last pipeline. */
async function numberOf(
  cwd: string,
  location: ForgeLocation,
  forge: Forge,
  given: string | undefined,
): Promise<number> {
  if (given === undefined) {
    const checkout = openCheckout(cwd);
    const branch = await currentBranch(new Git(checkout.root));
    const open = branch
      ? (await forge.pullRequestsOf(branch)).find(({ state }) => state === 'open')
      : undefined;
    const found = open ?? pullIn(checkout.snapshot.read()?.state.pipeline?.publication);
    if (found) return found.number;
    throw new UserError(
      `${branch ? `The branch ${branch}` : 'This checkout'} has no open pull request, and no pipeline here has opened one.`,
      'Name one, as in `ralph pipeline follow 12`.',
    );
  }
  const reference = parseReference(given);
  if (!reference)
    throw new UserError(`"${oneLine(given, 80)}" is not a pull request.`, 'Give its number or its URL.');
  const { kind, number, repository } = reference;
  if (repository && repository.name.toLowerCase() !== location.upstream.name.toLowerCase())
    throw new UserError(
      `That is in ${repository.name}, and this is a clone of ${location.upstream.name}.`,
      'Run the command in a clone of that repository.',
    );
  if (kind === 'issue') throw notAPullRequest(number);
  return number;
}

const notAPullRequest = (number: number): UserError =>
  new UserError(
    `#${number} is an issue, not a pull request.`,
    `To have it done, run \`ralph pipeline start --issue ${number} --follow\`.`,
  );

async function findPull(
  cwd: string,
  given: string | undefined,
): Promise<{ pull: PullRequest; location: ForgeLocation; forge: Forge }> {
  const location = await locateProject(cwd, undefined);
  const forge = openForge(location);
  const number = await numberOf(cwd, location, forge, given);
  const pull = await forge.pullRequest(number).catch(async (error) => {
    if (!(error instanceof ForgeError && error.kind === 'not_found')) throw error;
    if (await forge.issue(number)) throw notAPullRequest(number);
    throw new UserError(
      `${location.upstream.name} has no pull request ${number} that the token can see.`,
      'Check the number.',
    );
  });
  return { pull, location, forge };
}

/** What the pipeline that opened the pull request has spent, if it ran here. */
function startOf(
  cwd: string,
  { number, url, title, head }: PullRequest,
): { start: FollowStart; options: RunOptions } {
  const checkout = openCheckout(cwd).main;
  const run = lastRunOn(checkout, head.branch);
  if (!run) return { start: { number, url, title }, options: { cwd, ...agentOf(checkout, {}) } };
  const { usage, clock } = run.snapshot.state;
  const { job, plan, branch, name, ...options } = run.spec.options;
  return { start: { number, url, title, issue: job?.issue ?? null, usage, spentMs: clock.spentMs }, options };
}

/** Follows a pull request. One that has been followed before keeps its options, and gets its rounds again. */
export async function followPull(
  target: ForgeTarget,
  given: string | undefined,
  { merge, ...asked }: Omit<RunOptions, 'cwd'> & { merge?: boolean },
  say: Say,
): Promise<{ pull: PullRequest; merges: boolean; rows: SummaryRow[] }> {
  const { cwd } = target;
  const { pull, location } = await findPull(cwd, given).catch(explainForgeError);
  if (pull.state !== 'open')
    throw new UserError(
      `Pull request ${pull.number} is ${pull.state}, so there is nothing to follow.`,
      `See ${pull.url}`,
    );
  if (!remoteOf(pull, location))
    throw new UserError(
      `The branch of pull request ${pull.number} is in ${pull.head.repository ?? 'a deleted fork'}. ralph pushes only to ${location.push.name}.`,
      'Follow one of your own pull requests.',
    );
  return withWorkflows(target, say, async (workflows) => {
    const last = await workflows.readFollow(pull.number);
    const { start, options: ofPipeline } = startOf(cwd, pull);
    const options = mergeOptions(last ? await earlierOptions(workflows, cwd, last) : ofPipeline, {
      cwd,
      ...asked,
    });
    const merges = !!merge || (!!last && isFollowed(last.state) && last.rules.merge);
    const { spec, rows } = await prepareSpec(target, options, { base: pull.baseBranch, merge: merges });
    await workflows.start(
      followInput(start, { spec: await workflows.storeSpec(spec), rules: spec.rules }, last),
    );
    return { pull, merges, rows };
  });
}

/** Returns the pull request's number. */
export async function unfollowPull(
  target: ForgeTarget,
  given: string | undefined,
  say: Say,
): Promise<number> {
  // A number needs no request, so that following can be stopped while GitHub is down.
  const reference = given === undefined ? null : parseReference(given);
  const number =
    reference?.kind === 'either'
      ? reference.number
      : (await findPull(target.cwd, given).catch(explainForgeError)).pull.number;
  return withWorkflows(target, say, async (workflows) => {
    const follow = await workflows.readFollow(number);
    if (!follow || !isFollowed(follow.state))
      throw new UserError(`ralph is not following pull request ${number}.`, 'See `ralph pipeline list`.');
    const backlog = follow.state.inBacklog ? await workflows.readBacklog() : null;
    if (backlog && !backlog.state.stopped)
      throw new UserError(
        `Pull request ${number} belongs to the backlog, which would follow it again.`,
        `Remove the label ${backlog.rules.label} from issue ${follow.state.issue}, or run \`ralph backlog stop\`.`,
      );
    await workflows.stop(number);
    return number;
  });
}
