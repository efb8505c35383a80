import { dayLeftUsd } from '../../../domain/backlog/state.ts';
import { UserError } from '../../../domain/errors.ts';
import { summariseCi } from '../../../domain/follow/ci.ts';
import { changesRequested, lastApproval, openComments } from '../../../domain/follow/comments.ts';
import type { PullObservation } from '../../../domain/follow/observation.ts';
import { type FollowState, runOfRound } from '../../../domain/follow/state.ts';
import type { PullRequest } from '../../../domain/forge/forge.ts';
import { isAncestor } from '../../../workspace/git/refs.ts';
import { type RemoteCommit, remoteOf, requireCommit } from '../commits.ts';
import { type ForgeContext, progressOf, today } from '../context.ts';
import { commentsOnPull } from '../issue-text.ts';

/** The last answer for each pull request, so that an idle poll starts no git process. */
const ancestry = new Map<string, { commits: string; behind: boolean }>();

export function headOf({ spec }: ForgeContext, pull: PullRequest, commit = pull.head.commit): RemoteCommit {
  const remote = remoteOf(pull, spec.location);
  if (remote) return { remote, branch: pull.head.branch, commit };
  throw new UserError(
    "The repository that had the pull request's branch is gone.",
    'Close the pull request.',
  );
}

export function baseOf({ spec }: ForgeContext, pull: PullRequest, commit: string): RemoteCommit {
  return { remote: spec.location.upstream.remote, branch: pull.baseBranch, commit };
}

async function isBehind(context: ForgeContext, pull: PullRequest, base: string): Promise<boolean> {
  const { git } = context.backend;
  const commits = `${base} ${pull.head.commit}`;
  const known = ancestry.get(pull.url);
  if (known?.commits === commits) return known.behind;
  await requireCommit(git, headOf(context, pull));
  await requireCommit(git, baseOf(context, pull, base));
  const behind = !(await isAncestor(git, base, pull.head.commit));
  ancestry.set(pull.url, { commits, behind });
  return behind;
}

export async function dayLeftFor(
  { backend }: ForgeContext,
  { inBacklog }: FollowState,
): Promise<number | null> {
  const backlog = inBacklog ? await backend.readBacklog() : null;
  return backlog && !backlog.state.stopped ? dayLeftUsd(backlog, today()) : null;
}

/** Reads everything that the next step depends on. It changes nothing on the forge. */
export async function observePull(context: ForgeContext, state: FollowState): Promise<PullObservation> {
  const { forge } = context;
  const pull = await forge.pullRequest(state.number);
  if (pull.state !== 'open') return observeClosed(context, state, pull);

  const base = await forge.branchTip(pull.baseBranch);
  if (!base)
    throw new UserError(`The base branch ${pull.baseBranch} is gone.`, 'Give the pull request another base.');
  const checks = await forge.checks(pull.head.commit);
  const ci = summariseCi(checks);
  const behind = await isBehind(context, pull, base);
  const baseChecks = behind || ci.result === 'failed' ? await forge.checks(base) : [];
  const having = (result: string): typeof checks => {
    const names = new Set(checks.flatMap((check) => (check.result === result ? check.name : [])));
    return baseChecks.filter(({ name }) => names.has(name));
  };
  const comments = await commentsOnPull(context, state);
  return {
    // A request for changes holds the merge even in a repository that has no rule about reviews.
    pull:
      pull.mergeability === 'ready' && changesRequested(comments)
        ? { ...pull, mergeability: 'blocked' }
        : pull,
    base,
    behind,
    incoming: behind ? summariseCi(having('passed')) : null,
    ci,
    baseCi: ci.result === 'failed' ? summariseCi(having('failed')) : null,
    comments: openComments(comments, state.answered).map(({ key }) => key),
    lastApproval: lastApproval(comments),
    run: state.round && (await progressOf(context, runOfRound(state.number, state.round))),
    dayLeftUsd: await dayLeftFor(context, state),
  };
}

async function observeClosed(
  { forge }: ForgeContext,
  { merging }: FollowState,
  pull: PullRequest,
): Promise<PullObservation> {
  ancestry.delete(pull.url);
  const ci = summariseCi(merging && pull.mergeCommit ? await forge.checks(pull.mergeCommit) : []);
  return {
    pull,
    base: merging?.base ?? '',
    behind: false,
    incoming: null,
    ci,
    baseCi: merging && ci.result === 'failed' ? summariseCi(await forge.checks(merging.base)) : null,
    comments: [],
    lastApproval: null,
    run: null,
    dayLeftUsd: null,
  };
}
