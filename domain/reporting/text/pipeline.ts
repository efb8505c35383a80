import type { BranchReview, PipelineCall, Publication, PublishObstacle } from '../../pipeline/pipeline.ts';
import { listed, plural, shellQuote } from '../../text.ts';
import type { Advice, Explanation } from '../advice.ts';

export function describeCall({ kind, lens }: PipelineCall): string {
  if (lens) return `${lens} ${kind}`;
  return kind === 'analyze' ? 'gap analysis' : kind;
}

/** A clause that says why a review blocks publishing. */
export function describeObjection({ p1, failed }: Pick<BranchReview, 'p1' | 'failed'>): string {
  const parts = [
    p1 > 0 && `${plural(p1, 'P1 finding')} remain${p1 === 1 ? 's' : ''}`,
    failed.length > 0 && `the ${listed(failed)} review gave no verdict`,
  ];
  return parts.filter(Boolean).join(', and ');
}

export function describePublication(publication: Publication, advice: Advice): Explanation {
  const { code, branch, target, remote, detail, urls, draft } = publication;
  const merge = `Merge it with ${advice.merge(branch)}`;
  switch (code) {
    case 'nothing_new':
      return {
        message: `${branch} has no commits that are not on ${target}.`,
        next: 'There is nothing to publish.',
      };
    case 'already_merged':
      return {
        message: `This work has been merged already: ${urls.join(' ')}`,
        next: 'There is nothing to publish.',
      };
    case 'no_remote':
      return {
        message: `The work is on the branch ${branch}. There is no remote to push it to.`,
        next: `${merge}, or add a remote and run \`ralph scm\`.`,
      };
    case 'not_pushed':
      return {
        message: `The work is on the branch ${branch}, but ${detail}`,
        next: `${merge}, or push it with \`ralph scm\`.`,
      };
    case 'pushed':
      return {
        message: `Pushed ${branch} to ${remote}.`,
        next: `${merge}, or open a merge request for it there.`,
      };
    case 'pull_request':
      return {
        message: `The ${draft ? 'draft ' : ''}pull request: ${urls.join(' ')}`,
        next: publication.followed
          ? 'Review it there. ralph follows it, and answers CI and comments.'
          : 'Review it there.',
      };
    case 'migrated':
      return { message: detail, next: 'See `ralph pipeline show`.' };
  }
}

export function describePublishObstacle(obstacle: PublishObstacle, advice: Advice): Explanation {
  const { code, branch, target, remote, detail } = obstacle;
  const setToken = `${obstacle.tokenAdvice ?? 'Set GITHUB_TOKEN or run `gh auth login`'}${advice.thenResumeWithNewEnvironment}`;
  switch (code) {
    case 'unreachable':
      return { message: detail, next: `When the remote is reachable, run ${advice.resume}.` };
    case 'remote_ahead':
      return {
        message: `${branch} on ${remote} has commits that are not here, and ralph never forces a push.`,
        next: `Merge them into your ${shellQuote(branch)}, then run ${advice.resume}.`,
      };
    case 'push_failed':
      return {
        message: detail,
        next: `Check your access to ${remote} and your pre-push hook, then run ${advice.resume}.`,
      };
    case 'holds_secret':
      return {
        message: `${detail}, so ${branch} was not pushed.`,
        next: `Rewrite that commit without the secret. If it is not a real secret, push ${branch} yourself. Then run ${advice.resume}.`,
      };
    case 'no_token':
      return {
        message: `Pushed ${branch}, but there is no GitHub token to open its pull request with.`,
        next: setToken,
      };
    case 'token_refused':
      return { message: `Pushed ${branch}, but ${detail}`, next: setToken };
    case 'invalid_base':
      return {
        message: `Pushed ${branch}, but ${detail}`,
        next: `Check that ${target} exists on ${remote} and does not have this work yet, then run ${advice.resume}.`,
      };
  }
}
