import { ApplicationFailure, Context } from '@temporalio/activity';
import { messageOf } from '../../domain/errors.ts';
import { type Publication, type PublishObstacle, reviewObjects } from '../../domain/pipeline/pipeline.ts';
import { pullRequestBody } from '../../domain/pipeline/pull-request.ts';
import { isSettled } from '../../domain/plan/task.ts';
import { describeObjection } from '../../domain/reporting/pipeline-text.ts';
import { summarise, taskViews } from '../../domain/reporting/status.ts';
import { stopMessage } from '../../domain/reporting/stop-text.ts';
import { formatDuration, oneLine, slug } from '../../domain/text.ts';
import { listLandings } from '../../workspace/git/landings.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { chooseRemote, connect, findToken, repositoryOf } from '../../workspace/remote/github.ts';
import { mask } from '../../workspace/sandbox/secrets.ts';
import { lastRunOn } from '../../workspace/store/earlier-runs.ts';
import type { Job, RunContext } from '../context.ts';
import type { BranchRange, PublishBranchRequest, PublishBranchResult } from '../contract.ts';
import { jobOf, planOn, readBranch } from './branch.ts';
import { findingsOn } from './folder.ts';
import { mergedPull, readFailure, upsertPull } from './pull-requests.ts';

const TRIES = 8;
const PUSH_TIMEOUT_MS = 10 * 60_000;
const LONGEST_WAIT_MS = 65 * 60_000;
const UNREACHABLE =
  /Could not resolve host|timed out|Connection (?:reset|refused)|returned error: 5\d\d|early EOF/i;

/** A branch to push, and the tasks that its pull request covers. Null means all tasks. */
interface Piece {
  branch: string;
  commit: string;
  title: string;
  taskIds: string[] | null;
}

/** Splits the branch into stacked pull requests, one for each parent task. Each ends at a commit that was checked. */
async function piecesByParent(
  { git }: RunContext,
  plan: Plan,
  { base, head }: BranchRange,
  whole: Piece,
): Promise<Piece[]> {
  const rootOf = (id: string): string => {
    const parent = plan.graph.byId.get(id)?.parentId;
    return parent ? rootOf(parent) : id;
  };
  const pieces: (Piece & { root: string; taskIds: string[] })[] = [];
  for (const { commit, taskIds } of (await listLandings(git, [head, `^${base}`])).reverse()) {
    const root = rootOf(taskIds[0] ?? '');
    const last = pieces.at(-1);
    // A task without subtasks joins the previous pull request.
    if (last && (last.root === root || !plan.graph.parts.has(root)))
      Object.assign(last, { commit, taskIds: [...last.taskIds, ...taskIds] });
    else {
      const branch = `${whole.branch}-${pieces.length + 1}-${slug(root, 20)}`;
      pieces.push({
        root,
        branch,
        commit,
        taskIds: [root, ...taskIds],
        title: plan.graph.byId.get(root)?.title ?? root,
      });
    }
  }
  return pieces.length === 0
    ? [whole]
    : pieces.map((piece) => (piece === pieces.at(-1) ? { ...piece, commit: head } : piece));
}

type Names = Pick<Publication, 'branch' | 'target' | 'remote'>;
type Blocked = { obstacle: PublishObstacle };

function blocked(names: Names, code: PublishObstacle['code'], detail = ''): Blocked {
  return { obstacle: { ...names, code, detail: mask(detail) } };
}

function published(
  names: Names,
  code: Publication['code'],
  more: Partial<Publication> = {},
): PublishBranchResult {
  return { publication: { ...names, code, detail: '', urls: [], draft: false, ...more } };
}

/** Throws so that Temporal retries the activity. After several tries, it returns an obstacle for a person instead. */
function retryLater(names: Names, cause: string, waitMs?: number): Blocked {
  if (Context.current().info.attempt >= TRIES)
    return blocked(names, 'unreachable', `${cause}, also after ${TRIES} tries.`);
  const nextRetryDelay =
    waitMs === undefined ? undefined : Math.min(Math.max(waitMs || 0, 1000), LONGEST_WAIT_MS);
  throw ApplicationFailure.create({ message: mask(cause), type: 'Remote', nextRetryDelay });
}

/** Pushes without force. Returns the obstacle, if there is one. */
async function push(
  { git }: RunContext,
  names: Names,
  pieces: readonly Piece[],
): Promise<Blocked | undefined> {
  const { remote } = names;
  const refs = pieces.map(({ commit, branch }) => `${commit}:refs/heads/${branch}`);
  const env = { GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' };
  const { ok, stderr } = await git.attempt(['push', '--quiet', '--', remote, ...refs], {
    env,
    timeoutMs: PUSH_TIMEOUT_MS,
  });
  if (ok) return undefined;
  const cause = `git could not push to ${remote}: ${oneLine(stderr.replace(/\/\/[^/@\s]+@/g, '//'), 300)}`;
  if (UNREACHABLE.test(stderr)) return retryLater(names, cause);
  const [, behind] = /\[rejected\].* -> (\S+) \((?:fetch first|non-fast-forward)\)/.exec(stderr) ?? [];
  return behind
    ? blocked({ ...names, branch: behind }, 'remote_ahead')
    : blocked(names, 'push_failed', cause);
}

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

  const plan = await planOn(run, branch.head);
  const whole = { branch: name, commit: branch.head, title: job.title, taskIds: null };
  const pieces = job.prPerParent && plan ? await piecesByParent(run, plan, branch, whole) : [whole];
  const repository = await repositoryOf(git, remote, spec.github);
  const token = repository && (await findToken(repository));
  const github = repository && token ? await connect(repository, token) : undefined;
  // Ignore a GitHub error here. It comes up again below, after the work has been pushed.
  const merged =
    repository &&
    github &&
    (await mergedPull(github, repository, pieces.at(-1)?.branch ?? name, branch.head).catch(() => undefined));
  if (merged) return published(names, 'already_merged', { urls: [oneLine(merged, 500)] });
  const failedPush = await push(run, names, pieces);
  // With no pull request to open, a local branch is a good enough result.
  if (failedPush && !repository && failedPush.obstacle.code !== 'remote_ahead')
    return published(names, 'not_pushed', { detail: failedPush.obstacle.detail });
  if (failedPush) return failedPush;
  if (!repository || !target) return published(names, 'pushed');
  if (!github) return blocked(names, 'no_token');

  // `ralph scm` has no results of its own, so it reports those of the run that made the branch.
  const { state, tasks: known } = (job.kind === 'scm' && lastRunOn(run.checkout, name)?.snapshot) || {
    state: request.state,
    tasks: run.tasks,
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
    for (const [index, piece] of pieces.entries()) {
      const last = index === pieces.length - 1;
      const body = pullRequestBody({
        tasks: tasks.filter(({ id, status }) =>
          status === 'done' ? (piece.taskIds?.includes(id) ?? true) : last,
        ),
        findings,
        warnings,
        projectCheck: spec.projectCheck,
        usage: state.usage,
        issue: (last && job.issue) || null,
      });
      const draft = unfinished && last;
      const base = pieces[index - 1]?.branch ?? target;
      const { url, note } = await upsertPull(github, repository, {
        head: piece.branch,
        base,
        title: oneLine(piece.title, 200),
        body: mask(body),
        draft,
      });
      journal.append(`pull/${url}/${piece.commit}`, { event: 'pull_request', url, draft });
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
