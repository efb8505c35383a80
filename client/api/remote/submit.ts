import { isAbsolute, join, relative } from 'node:path';
import {
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  type WorkflowStartOptions,
} from '@temporalio/client';
import { rootCause } from '@temporalio/common';
import { UserError } from '../../../domain/errors.ts';
import type { SealedSubmission, Submission, SubmissionResult } from '../../../domain/remote/submission.ts';
import type { Command } from '../../../domain/run/commands.ts';
import { isSignedObject } from '../../../domain/run/signed-payload.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { LfsStore } from '../../../workspace/git/special-files/lfs.ts';
import { readDocument } from '../../../workspace/plan/files/documents.ts';
import { readPlanTool } from '../../../workspace/plan/files/tool-settings.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import { branchIdOf, nameOfUrl, type Repository } from '../../../workspace/remote/repository.ts';
import { START_REFS, withRelativePaths } from '../../../workspace/remote/run-manifest.ts';
import { Checkout, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import { openProject, openSettings } from '../plan/project.ts';
import { chooseBranches, classifyFiles } from '../preflight/repository.ts';
import type { Say } from '../run/runtime.ts';
import type { CorrectedSettings } from './changed-settings.ts';
import { noWorkersError, withCluster } from './cluster.ts';
import { consentToSubmit } from './consent.ts';
import { rememberSource } from './source.ts';
import { sendDraft } from './steer.ts';
import { RemoteRunView } from './view.ts';

export const SUBMISSION = 'submission';
/** Half of Temporal's payload limit. */
const MAX_SEALED_BYTES = 1 << 20;
const SLOW_MS = 15_000;

/**
 * Builds a submission from the user's checkout: its commit, and the plan and the project's settings as they
 * are on disk.
 */
export async function submissionOf(asked: RunOptions, { home }: Repository): Promise<Submission> {
  const { root } = Checkout.around(home, asked.cwd);
  const git = new Git(root);
  const { branch, startBranch } = await chooseBranches(git, asked.branch);
  const commit = await resolveCommit(git, 'HEAD');
  if (!startBranch || !commit)
    throw new UserError(
      'Workers start from a commit on a branch, but HEAD is detached or has no commit.',
      'Commit, or switch to a branch.',
    );

  const project = asked.job && asked.plan === undefined ? undefined : await openProject(asked);
  if (project) {
    requireValid(project.plan, project.name);
    requireTracked(await classifyFiles(git, project.paths));
  }
  const { dir } = project ?? openSettings(asked);
  const trusted = await consentToSubmit(asked, dir);
  const { plan, progress, objective } = project?.paths ?? {};
  const paths = [
    plan,
    progress,
    objective,
    ...((plan && readPlanTool(plan)?.files) || []),
    asked.promptFile,
    join(dir, SETTINGS_FILE),
    join(dir, '.ralph/prompt.md'),
  ];
  const files = paths.flatMap((path) => {
    const text = path ? readDocument(path) : null;
    const name = relative(root, path ?? root);
    if (text !== null && (name.startsWith('../') || isAbsolute(name)))
      throw new UserError(
        `${path} is outside the repository, where workers cannot see it.`,
        'Move it into the repository.',
      );
    return text === null ? [] : [[name, text]];
  });
  const options = withRelativePaths({ ...asked, branch, plan }, root);
  return { version: 1, options, startBranch, commit, files: Object.fromEntries(files), trusted };
}

export function requireTracked({ plan, progress, ownLog }: Awaited<ReturnType<typeof classifyFiles>>): void {
  const ignored = [plan, ...(ownLog ? [progress] : [])].find(({ tracked }) => !tracked);
  if (ignored)
    throw new UserError(
      `git ignores ${ignored.path}, and hosts learn what is done only through git.`,
      'Take it out of .gitignore, or run without --remote.',
    );
}

/** The start options of the workflow in which a team worker opens the run. */
export async function submissionWorkflow(
  repository: Repository,
  submission: Submission,
): Promise<
  Pick<WorkflowStartOptions, 'workflowId' | 'taskQueue' | 'workflowExecutionTimeout'> & {
    args: [SealedSubmission];
  }
> {
  const sealed = (await repository.key.seal(submission, SUBMISSION)).toString('base64');
  if (sealed.length > MAX_SEALED_BYTES)
    throw new UserError(
      'The plan and settings are too large to submit: over 750 KB compressed.',
      'Split the plan.',
    );
  return {
    workflowId: `${repository.workflowId(branchIdOf(submission.options.branch))}:submission`,
    taskQueue: repository.queue,
    // Give up if no worker takes the submission, so that the run does not start unexpectedly much later.
    workflowExecutionTimeout: '30m',
    args: [{ sealed }],
  };
}

/** Arguments for `git rev-list` that leave out the commits that the repository is known to have. */
async function notYetPushed(git: Git, { name }: Repository): Promise<string[]> {
  const remotes = [...(await git.run(['remote', '--verbose'])).matchAll(/^(\S+)\t(.+) \(fetch\)/gm)];
  return [
    '--not',
    ...remotes.flatMap(([, remote, url = '']) => (nameOfUrl(url) === name ? `--remotes=${remote}` : [])),
  ];
}

/**
 * Submits a run. Returns whether the branch already had an open run. `clone` is a repository that has the
 * submission's commit.
 */
export function submit(
  repository: Repository,
  submission: Submission,
  clone: string | null,
  say: Say,
): Promise<boolean> {
  return withCluster(repository, async (client) => {
    await client.workflowService.describeNamespace({ namespace: client.options.namespace });
    const noWorkers = await noWorkersError(client, repository);
    if (noWorkers) throw noWorkers;
    const options = await submissionWorkflow(repository, submission);
    const {
      commit,
      options: { branch },
    } = submission;
    if (clone && commit) {
      const ref = [repository.refs, branchIdOf(branch), START_REFS, commit].join('/');
      const git = new Git(clone);
      await repository.uploadLfs(await LfsStore.of(git), repository.url, [
        commit,
        ...(await notYetPushed(git, repository)),
      ]);
      await repository.run(git.withHooks(), [
        'push',
        '--quiet',
        '--no-follow-tags',
        repository.url,
        `${commit}:${ref}`,
      ]);
    }
    const slow = setTimeout(
      () => say(`No worker has started the run yet. It waits on the task queue ${repository.queue}.`),
      SLOW_MS,
    );
    try {
      const opened: SubmissionResult = await client.workflow.execute(SUBMISSION, options);
      if (!isSignedObject(opened))
        throw new UserError(
          "The answer is not signed with the team's key.",
          'Find out who else polls its task queue.',
        );
      if (opened.kind === 'refused') throw new UserError(opened.message, opened.next);
      return opened.kind === 'joined';
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError)
        throw new UserError(
          `A run of ${oneLine(branch)} is already being submitted.`,
          'Try again in a moment.',
        );
      if (!(error instanceof WorkflowFailedError)) throw error;
      throw new UserError(
        `No worker could start the run: ${oneLine(rootCause(error.cause) ?? error.message, 500)}`,
        "See the workers' logs.",
      );
    } finally {
      clearTimeout(slow);
    }
  });
}

/**
 * Submits the viewed run again, from the same commit. With `commands`, the new run resumes the last one and
 * applies them.
 */
export async function resubmit(
  checkout: Checkout,
  say: Say,
  options: RunOptions,
  commands?: readonly Command[],
  corrected?: CorrectedSettings,
): Promise<boolean> {
  const view = RemoteRunView.of(checkout);
  const { manifest } = view.inbox.latest() ?? {};
  if (!manifest || checkout.isSideJob)
    throw new UserError(
      "This command is not available for a run on the team's workers.",
      'Do it in your own clone.',
    );
  const { spec, commit } = manifest;
  const { files, trusted } = corrected ?? manifest;
  // Starting again from that commit would redo work that has most likely been merged.
  if (!(await view.locked(() => view.clone.follow(spec.branch))))
    throw new UserError(
      `The branch ${spec.branch} has been deleted from ${view.repository.name}.`,
      'Pull what has been merged, and submit the remaining tasks again with --remote.',
    );
  await sendDraft(view);
  const submission: Submission = {
    version: 1,
    options: { ...spec.options, ...withRelativePaths(options, checkout.root), branch: spec.branch },
    startBranch: spec.startBranch ?? '',
    commit,
    files,
    trusted,
    requests: commands && [...commands],
  };
  const joined = await submit(view.repository, submission, null, say);
  await view.refresh();
  if (corrected && !joined) rememberSource(view, corrected.root);
  return joined;
}
