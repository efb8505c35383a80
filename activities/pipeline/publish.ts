import { ApplicationFailure, Context } from '@temporalio/activity';
import { messageOf } from '../../domain/errors.ts';
import { objection } from '../../domain/pipeline/pipeline.ts';
import { pullRequestBody } from '../../domain/pipeline/pull-request.ts';
import { isSettled } from '../../domain/plan/task.ts';
import { summarise, taskViews } from '../../domain/reporting/status.ts';
import { formatDuration, oneLine, shellQuote, slug } from '../../domain/text.ts';
import { listLandings } from '../../workspace/git/landings.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { chooseRemote, connect, findToken, repositoryOf } from '../../workspace/remote/github.ts';
import { mask } from '../../workspace/sandbox/secrets.ts';
import { lastRunOn } from '../../workspace/store/earlier-runs.ts';
import type { Job, RunContext } from '../context.ts';
import type { BranchRange, Published, PublishRequest } from '../contract.ts';
import { jobOf, planOn, readBranch } from './branch.ts';
import { findingsOn } from './folder.ts';
import { mergedPull, readFailure, upsertPull } from './pull-requests.ts';

const TRIES = 8;
const PUSH_TIMEOUT_MS = 10 * 60_000;
const LONGEST_WAIT_MS = 65 * 60_000;
const UNREACHABLE =
  /Could not resolve host|timed out|Connection (?:reset|refused)|returned error: 5\d\d|early EOF/i;

/** A branch to push, and the tasks that its pull request is about; null for all. */
interface Piece {
  branch: string;
  commit: string;
  title: string;
  taskIds: string[] | null;
}

/** A stack, each on the one before, so that the tip of every pull request is a commit that was checked. */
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
    // A task that has no parts goes with the parent before it.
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

const held = (message: string, next: string): Published => ({ kind: 'held', message: mask(message), next });
const published = (message: string, next: string, urls: string[] = []): Published => ({
  kind: 'published',
  delivery: { urls, message, next },
});

/** Temporal retries it, a few times, and then a person is asked. */
function later(cause: string, waitMs?: number): Published {
  if (Context.current().info.attempt >= TRIES)
    return held(`${cause}, also after ${TRIES} tries.`, 'Try again with `ralph resume`.');
  const nextRetryDelay =
    waitMs === undefined ? undefined : Math.min(Math.max(waitMs || 0, 1000), LONGEST_WAIT_MS);
  throw ApplicationFailure.create({ message: mask(cause), type: 'Remote', nextRetryDelay });
}

/** Never by force. Returns what is in the way, if anything is. */
async function push(
  { git }: RunContext,
  remote: string,
  pieces: readonly Piece[],
): Promise<Published | undefined> {
  const refs = pieces.map(({ commit, branch }) => `${commit}:refs/heads/${branch}`);
  const env = { GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' };
  const { ok, stderr } = await git.attempt(['push', '--quiet', '--', remote, ...refs], {
    env,
    timeoutMs: PUSH_TIMEOUT_MS,
  });
  if (ok) return undefined;
  const cause = `git could not push to ${remote}: ${oneLine(stderr.replace(/\/\/[^/@\s]+@/g, '//'), 300)}`;
  if (UNREACHABLE.test(stderr)) return later(cause);
  const [, behind] = /\[rejected\].* -> (\S+) \((?:fetch first|non-fast-forward)\)/.exec(stderr) ?? [];
  return behind
    ? held(
        `${behind} on ${remote} has commits that are not here, and ralph never forces a push.`,
        `Merge them into your ${shellQuote(behind)}, then run \`ralph resume\`.`,
      )
    : held(cause, 'Put that right, then run `ralph resume`.');
}

export async function publishBranch({ run }: Job, request: PublishRequest): Promise<Published> {
  const { git, spec, journal } = run;
  const job = jobOf(run);
  const branch = await readBranch(run);
  const name = job.head ?? spec.branch;
  const target = job.base ?? spec.startBranch;
  const remote = await chooseRemote(git, spec.pipeline.remote, target);
  const merge = `Merge it with \`git merge ${shellQuote(name)}\``;
  if (branch.head === branch.base)
    return published(`${name} has nothing that ${target} lacks.`, 'There is nothing to publish.');
  if (!remote)
    return published(
      `The work is on the branch ${name}. There is no remote to push it to.`,
      `${merge}, or add a remote and run \`ralph scm\`.`,
    );

  const plan = await planOn(run, branch.head);
  const whole = { branch: name, commit: branch.head, title: job.title, taskIds: null };
  const pieces = job.prPerParent && plan ? await piecesByParent(run, plan, branch, whole) : [whole];
  const repository = await repositoryOf(git, remote, spec.github);
  const token = repository && (await findToken(repository));
  const github = repository && token ? await connect(repository, token) : undefined;
  // Any trouble with GitHub is met again below, once the work is safely pushed.
  const merged =
    repository &&
    github &&
    (await mergedPull(github, repository, pieces.at(-1)?.branch ?? name, branch.head).catch(() => undefined));
  if (merged)
    return published(
      `This work has been merged already: ${oneLine(merged, 500)}`,
      'There is nothing to publish.',
      [oneLine(merged, 500)],
    );
  const obstacle = await push(run, remote, pieces);
  if (obstacle && !repository && obstacle.kind === 'held' && !obstacle.message.includes('never forces'))
    return published(
      `The work is on the branch ${name}, but ${obstacle.message}`,
      `${merge}, or push it with \`ralph scm\`.`,
    );
  if (obstacle) return obstacle;
  if (!repository || !target)
    return published(`Pushed ${name} to ${remote}.`, `${merge}, or open a merge request for it there.`);
  const withToken = 'Set GITHUB_TOKEN or run `gh auth login`, then run `ralph resume` from that shell.';
  if (!github)
    return held(`Pushed ${name}, but there is no GitHub token to open its pull request with.`, withToken);

  // By itself, it publishes what the branch's own run has left.
  const { state, tasks: known } = (job.kind === 'scm' && lastRunOn(run.checkout, name)?.snapshot) || {
    state: request.state,
    tasks: run.tasks,
  };
  const { pipeline } = state;
  const tasks = taskViews(summarise(plan?.tasks ?? [], known), state).map((view) => ({
    ...view,
    verify: plan?.graph.byId.get(view.id)?.verify ?? null,
  }));
  const objected = pipeline && objection(pipeline);
  const warnings = [
    pipeline?.unfinished?.message,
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
    if (waitMs !== undefined || status >= 500) return later(cause, waitMs);
    return held(
      `Pushed ${name}, but ${cause}`,
      status === 422
        ? `See that ${target} is on ${remote} and lacks this work, then run \`ralph resume\`.`
        : withToken,
    );
  }
  return published(
    `The ${unfinished ? 'draft ' : ''}pull request: ${urls.join(' ')}`,
    'Review it there.',
    urls,
  );
}
