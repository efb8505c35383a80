import { Context } from '@temporalio/activity';
import { withoutClosingKeywords } from '../../domain/commit/closing-keywords.ts';
import { ForgeError } from '../../domain/forge/forge.ts';
import { type Publication, reviewObjects } from '../../domain/pipeline/pipeline.ts';
import { pullRequestBody } from '../../domain/pipeline/pull-request.ts';
import { isSettled } from '../../domain/plan/task.ts';
import { summarise, taskViews } from '../../domain/reporting/status.ts';
import { describeObjection } from '../../domain/reporting/text/pipeline.ts';
import { stopMessage } from '../../domain/reporting/text/stop.ts';
import { formatDuration, oneLine } from '../../domain/text.ts';
import { choosePushRemote } from '../../workspace/git/remotes.ts';
import { findToken, locateForge, openForge, tokenAdvice } from '../../workspace/github/index.ts';
import { mask, maskStrings } from '../../workspace/secrets/mask.ts';
import { lastRunOn } from '../../workspace/store/earlier-runs.ts';
import type { Job } from '../context.ts';
import type { PublishBranchRequest, PublishBranchResult } from '../contract.ts';
import { jobOf, readBranch } from './branch.ts';
import { baseForEmptyRemote } from './empty-remote.ts';
import { findingsOn } from './folder.ts';
import { blocked, type PublishTarget, push, retryLater } from './push.ts';
import { stackByParent } from './stack.ts';
import { findUnpushedSecret } from './unpushed-secrets.ts';

function published(
  names: PublishTarget,
  code: Publication['code'],
  more: Partial<Publication> = {},
): PublishBranchResult {
  return { publication: { ...names, code, detail: '', urls: [], draft: false, ...more } };
}

/** Pushes the branch, and opens or updates its pull requests. Safe to repeat. */
export async function publishBranch(
  { run }: Job,
  request: PublishBranchRequest,
): Promise<PublishBranchResult> {
  const { git, spec, journal } = run;
  const job = jobOf(run);
  const branch = await readBranch(run);
  const name = job.head ?? spec.branch;
  const target = job.base ?? spec.startBranch;
  const remote = await choosePushRemote(git, spec.pipeline.remote, target);
  const names = { branch: name, target: target ?? '', remote: remote ?? '' };
  if (branch.head === branch.base) return published(names, 'nothing_new');
  if (!remote) return published(names, 'no_remote');

  const plan = await run.planIfAny(branch.head);
  const whole = { branch: name, commit: branch.head, title: job.title, taskIds: null };
  const stack = job.prPerParent && plan ? await stackByParent(run, plan, branch, whole) : [whole];
  const located = await locateForge(git, spec.github, { remote: spec.pipeline.remote, branch: target });
  const location = 'reason' in located ? null : located;
  const forge = location && (await findToken(location)) ? openForge(location) : null;
  // Ignore a GitHub error here. It comes up again below, after the work has been pushed.
  const earlier = await forge?.pullRequestsOf(stack.at(-1)?.branch ?? name).catch(() => undefined);
  // After a squash merge, git alone cannot show that the work is merged.
  const merged = earlier?.find(({ state, head }) => state === 'merged' && head.commit === branch.head);
  if (merged) return published(names, 'already_merged', { urls: [oneLine(merged.url, 500)] });
  const firstBase =
    target && location?.upstream.remote === remote
      ? await baseForEmptyRemote(git, remote, target, branch)
      : null;
  const secret = await findUnpushedSecret(run, remote, firstBase?.history ?? branch);
  if (secret) return blocked(names, 'holds_secret', secret);
  const failedPush =
    (firstBase && (await push(run, names, [{ branch: names.target, commit: firstBase.commit }]))) ??
    (await push(run, names, stack));
  // With no pull request to open, a local branch is a good enough result.
  if (failedPush && !location && failedPush.obstacle.code !== 'remote_ahead')
    return published(names, 'not_pushed', { detail: failedPush.obstacle.detail });
  if (failedPush) return failedPush;
  if (!location || !target) return published(names, 'pushed');
  const needsToken = (code: 'no_token' | 'token_refused', cause?: string): PublishBranchResult => ({
    obstacle: { ...blocked(names, code, cause).obstacle, tokenAdvice: tokenAdvice(location) },
  });
  if (!forge) return needsToken('no_token');

  // `ralph scm` has no results of its own, so it reports those of the run that made the branch.
  const {
    state,
    tasks: known,
    otherEntries,
  } = (job.kind === 'scm' && lastRunOn(run.checkout, name)?.snapshot) || {
    state: request.state,
    ...run.ledger.apply(run.tasks, request.state, Date.now()),
  };
  const { pipeline } = state;
  const tasks = taskViews(summarise(plan?.tasks ?? [], known), state).map((view) => ({
    ...view,
    verify: plan?.graph.byId.get(view.id)?.verify ?? null,
  }));
  const objected = pipeline?.review && reviewObjects(pipeline.review) && describeObjection(pipeline.review);
  const warnings = [
    pipeline?.unfinished && stopMessage(pipeline.unfinished),
    objected && `It was published although ${objected}.`,
  ].filter((line): line is string => !!line);
  const unfinished = !!pipeline?.unfinished || !!plan?.tasks.some((task) => !isSettled(task));
  const findings = findingsOn(run.layout, branch.head);
  const urls: string[] = [];
  try {
    const otherBase = job.issue && (await forge.defaultBranch()) !== target ? target : undefined;
    for (const [index, stacked] of stack.entries()) {
      const last = index === stack.length - 1;
      // Masking comes first, because escaping a token's underscores for Markdown would hide it from the scanner.
      const body = pullRequestBody(
        maskStrings({
          tasks: tasks.filter(({ id, status }) =>
            status === 'done' ? (stacked.taskIds?.includes(id) ?? true) : last,
          ),
          findings,
          warnings,
          projectCheck: spec.projectCheck,
          ledger: { ofTasks: known.flatMap(({ ledger }) => ledger), other: otherEntries },
          issue: (last && job.issue) || null,
          otherBase,
        }),
      );
      const draft = unfinished && last;
      const base = stack[index - 1]?.branch ?? target;
      const { url, note } = await forge.publish({
        head: stacked.branch,
        base,
        // The title becomes part of the merge commit's message.
        title: oneLine(withoutClosingKeywords(mask(stacked.title)), 200),
        body,
        draft,
      });
      journal.append(`pull/${url}/${stacked.commit}`, { event: 'pull_request', url, draft });
      if (note)
        journal.append(`pull/${url}/${note}`, { event: 'warning', type: 'pull_request', message: note });
      urls.push(oneLine(url, 500));
    }
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    const { kind, waitMs, message: cause } = error;
    if (waitMs !== undefined)
      journal.append(`limit/${Context.current().info.attempt}/${branch.head}`, {
        event: 'notice',
        message: `GitHub's rate limit; trying again in ${formatDuration(waitMs)}.`,
      });
    if (kind === 'rate_limit' || kind === 'unavailable') return retryLater(names, cause, waitMs);
    if (kind !== 'invalid') return needsToken('token_refused', cause);
    return blocked({ ...names, remote: location.upstream.remote }, 'invalid_base', cause);
  }
  return published(names, 'pull_request', { urls, draft: unfinished });
}
