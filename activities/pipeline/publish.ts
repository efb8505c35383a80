import { Context } from '@temporalio/activity';
import { messageOf } from '../../domain/errors.ts';
import { type Publication, reviewObjects } from '../../domain/pipeline/pipeline.ts';
import { pullRequestBody } from '../../domain/pipeline/pull-request.ts';
import { isSettled } from '../../domain/plan/task.ts';
import { describeObjection } from '../../domain/reporting/pipeline-text.ts';
import { summarise, taskViews } from '../../domain/reporting/status.ts';
import { stopMessage } from '../../domain/reporting/stop-text.ts';
import { formatDuration, oneLine } from '../../domain/text.ts';
import { chooseRemote, connect, findToken, repositoryOf } from '../../workspace/remote/github.ts';
import { mask, maskStrings } from '../../workspace/secrets/mask.ts';
import { lastRunOn } from '../../workspace/store/earlier-runs.ts';
import type { Job } from '../context.ts';
import type { PublishBranchRequest, PublishBranchResult } from '../contract.ts';
import { jobOf, readBranch } from './branch.ts';
import { findingsOn } from './folder.ts';
import { mergedPull, readFailure, upsertPull } from './pull-requests.ts';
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
  const remote = await chooseRemote(git, spec.pipeline.remote, target);
  const names = { branch: name, target: target ?? '', remote: remote ?? '' };
  if (branch.head === branch.base) return published(names, 'nothing_new');
  if (!remote) return published(names, 'no_remote');

  const plan = await run.planIfAny(branch.head);
  const whole = { branch: name, commit: branch.head, title: job.title, taskIds: null };
  const stack = job.prPerParent && plan ? await stackByParent(run, plan, branch, whole) : [whole];
  const repository = await repositoryOf(git, remote, spec.github);
  const token = repository && (await findToken(repository));
  const github = repository && token ? await connect(repository, token) : undefined;
  // Ignore a GitHub error here. It comes up again below, after the work has been pushed.
  const merged =
    repository &&
    github &&
    (await mergedPull(github, repository, stack.at(-1)?.branch ?? name, branch.head).catch(() => undefined));
  if (merged) return published(names, 'already_merged', { urls: [oneLine(merged, 500)] });
  const secret = await findUnpushedSecret(run, remote, branch);
  if (secret) return blocked(names, 'holds_secret', secret);
  const failedPush = await push(run, names, stack);
  // With no pull request to open, a local branch is a good enough result.
  if (failedPush && !repository && failedPush.obstacle.code !== 'remote_ahead')
    return published(names, 'not_pushed', { detail: failedPush.obstacle.detail });
  if (failedPush) return failedPush;
  if (!repository || !target) return published(names, 'pushed');
  if (!github) return blocked(names, 'no_token');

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
        }),
      );
      const draft = unfinished && last;
      const base = stack[index - 1]?.branch ?? target;
      const { url, note } = await upsertPull(github, repository, {
        head: stacked.branch,
        base,
        title: oneLine(mask(stacked.title), 200),
        body,
        draft,
      });
      journal.append(`pull/${url}/${stacked.commit}`, { event: 'pull_request', url, draft });
      if (note)
        journal.append(`pull/${url}/${note}`, { event: 'warning', type: 'pull_request', message: note });
      urls.push(oneLine(url, 500));
    }
  } catch (error) {
    const failure = readFailure(error, Date.now());
    if (!failure) throw error;
    const { status, waitMs } = failure;
    const cause = `GitHub answered ${status}: ${oneLine(messageOf(error).replace(/ - https:\S+$/, ''), 300)}`;
    if (waitMs !== undefined)
      journal.append(`limit/${Context.current().info.attempt}/${branch.head}`, {
        event: 'notice',
        message: `GitHub's rate limit; trying again in ${formatDuration(waitMs)}.`,
      });
    if (waitMs !== undefined || status >= 500) return retryLater(names, cause, waitMs);
    return blocked(names, status === 422 ? 'invalid_base' : 'token_refused', cause);
  }
  return published(names, 'pull_request', { urls, draft: unfinished });
}
