// A person takes a task over from the agents, and then hands the work in or back.
import { submittedRef } from '../../../domain/attempt/attempt.ts';
import { lastFailure } from '../../../domain/attempt/task-record.ts';
import { UserError } from '../../../domain/errors.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import type { Command } from '../../../domain/run/commands.ts';
import type { Snapshot } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { activeOn, isClosed, type RunState, recordOf } from '../../../domain/run/state.ts';
import { listed, shellQuote } from '../../../domain/text.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { Git } from '../../../workspace/git/git.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { resolveCommit } from '../../../workspace/git/refs.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { openSettings } from '../plan/project.ts';
import { findTask } from '../plan/tasks.ts';
import { chooseSandbox } from '../preflight/sandbox.ts';
import { sendCommands } from '../run/control.ts';
import type { Say } from '../run/runtime.ts';
import { lastRun } from '../status/index.ts';
import { watchRun } from '../status/watch.ts';
import { TaskFolder } from './task-folder.ts';

export interface OpenedTask {
  taskId: string;
  path: string;
  /** The folder was open already, and has been left as it was. */
  reopened: boolean;
  /** The files that have conflict markers. */
  conflicts: string[];
  /** Why the set-up command failed there. Null if it did not. */
  setupProblem: string | null;
}

/**
 * Gives a person a folder with a task's unlanded work, set up like a builder's. No agent starts on the task until
 * it is requeued. `origin` is the user's own folder, for a team's run whose local copy is `checkout`.
 */
export async function openTask(
  checkout: Checkout,
  say: Say,
  name: string,
  origin = checkout.root,
): Promise<OpenedTask> {
  const spec = lastRun(checkout)?.spec;
  if (!spec)
    throw new UserError(
      'There has been no run in this checkout, so no task has unlanded work.',
      `Do the work here, stage it, and run \`ralph task done ${shellQuote(name)}\`.`,
    );
  const { task } = await findTask({ cwd: checkout.root }, name);
  const { id: taskId, status, waitsFor } = task;
  if (status === 'done')
    throw new UserError(
      `${taskId} is done.`,
      `To have it built again, run \`ralph redo ${shellQuote(taskId)}\`.`,
    );
  if (status === 'skipped' || waitsFor.length > 0)
    throw new UserError(
      status === 'skipped' ? `${taskId} is skipped.` : `${taskId} waits for ${listed(waitsFor)}.`,
      'See `ralph task list`.',
    );
  // A team's run has its workers' sandbox, which this machine may not have.
  const { sandbox } = await chooseSandbox(
    openSettings({ ...spec.options, cwd: checkout.root }).settings.sandbox,
  );
  const folder = TaskFolder.of(checkout, { ...spec, sandbox }, taskId);
  await keepAgentsOff(checkout, say, taskId);
  const opened = { taskId, path: folder.path };
  const state = checkout.snapshot.read()?.state ?? { records: [] };
  const base = await baseOf(checkout);
  const isOpen = folder.isOpenFor(task);
  const mustCatchUp = isOpen && hasConflict(state, taskId) && folder.base !== base;
  if (isOpen && !mustCatchUp) return { ...opened, reopened: true, conflicts: [], setupProblem: null };

  say(mustCatchUp ? 'Merging your work with what has landed since.' : `Setting up a folder for ${taskId}.`);
  const earlier = mustCatchUp
    ? [await folder.saveAsAttempt(taskId)]
    : (recordOf(state, taskId)?.earlier ?? []);
  const setupProblem = await folder.open(task, { base, earlier, origin });
  return { ...opened, path: folder.path, reopened: false, conflicts: folder.conflicts, setupProblem };
}

/** Whether the task's last work was refused because it conflicts with what has landed. */
export function hasConflict(state: Pick<RunState, 'records'>, taskId: string): boolean {
  return lastFailure(recordOf(state, taskId))?.code === 'conflict';
}

/** The run's branch, unless the user's own has gone on from it. */
async function baseOf(checkout: Checkout): Promise<string> {
  const git = new Git(checkout.root);
  const { branch, deliver } = checkout.spec.read() ?? {};
  const ours = await resolveCommit(git, `refs/heads/${branch}`);
  const isBehind =
    !ours || (deliver && (await git.attempt(['merge-base', '--is-ancestor', ours, 'HEAD'])).ok);
  return isBehind ? git.run(['rev-parse', 'HEAD']) : ours;
}

/** Returns once no agent is working on the task, and its work has been saved. */
async function keepAgentsOff(checkout: Checkout, say: Say, taskId: string): Promise<void> {
  const state = checkout.snapshot.read()?.state;
  const record = state && recordOf(state, taskId);
  // A task that is set aside stays so in later runs.
  if (!state || record?.takenOver || (record?.setAside && isClosed(state))) return;
  if (activeOn(state, taskId)) say(`Stopping the agent that is working on ${taskId}. Its work is kept.`);
  await sendCommands(checkout, say, [{ kind: 'take_over', taskId }], [{ kind: 'stop' }]);
  for await (const { state: now, ending } of watchRun(checkout, { withoutOutput: true }))
    if (ending || !activeOn(now, taskId)) return;
}

/** Makes a commit reachable for the run, which on a team's workers means pushing it. */
export async function offerCommit(checkout: Checkout, commit: string): Promise<void> {
  await updateOwnRef(new Git(checkout.root), submittedRef(commit), commit);
  if (remoteViewFile(checkout).read())
    await (await import('../remote/steer.ts')).pushSubmitted(checkout, commit);
}

export function openFolderOf(checkout: Checkout, taskId: string): TaskFolder | undefined {
  const { spec, snapshot } = lastRun(checkout) ?? {};
  const task = snapshot?.tasks.find(({ id }) => id === taskId);
  const folder = spec && task && TaskFolder.of(checkout, spec, taskId);
  return task && task.status !== 'done' && folder?.isOpenFor(task) ? folder : undefined;
}

/** The open folders of the run's unfinished tasks. */
export function openFolders(
  checkout: Checkout,
  { spec, snapshot }: { spec: RunSpec; snapshot: Snapshot },
): { taskId: string; path: string }[] {
  const titles = new Set(TaskFolder.all(checkout, spec).map(({ record }) => record?.title));
  return snapshot.tasks
    .filter((task) => titles.has(task.title) && !isSettled(task))
    .flatMap((task) => {
      const folder = TaskFolder.of(checkout, spec, task.id);
      return folder.isOpenFor(task) ? { taskId: task.id, path: folder.path } : [];
    });
}

/** Call this once a task has landed, so that its folder is not taken for later work on it. */
export function closeTaskFolder(checkout: Checkout, taskId: string): void {
  const spec = checkout.spec.read();
  if (spec) TaskFolder.of(checkout, spec, taskId).close();
}

/** The work in the task's folder, as a commit. Undefined if the task has no open folder. */
export async function workInFolder(
  checkout: Checkout,
  taskId: string,
): Promise<{ commit: string; paths: string[]; folder: string } | undefined> {
  const folder = openFolderOf(checkout, taskId);
  if (!folder) return undefined;
  const { commit, base, tree } = await folder.commit();
  const changes = await changesBetween(new Git(checkout.root), base, tree);
  return { commit, paths: changes.map(({ path }) => path), folder: folder.path };
}

/**
 * Gives tasks back to the agents, and closes their folders. A task whose folder has changes is submitted instead
 * of requeued: with two commands, a builder could start on the old work between them.
 */
export async function handBack(
  checkout: Checkout,
  say: Say,
  taskIds: readonly string[],
  hint: string | undefined,
): Promise<void> {
  const folders = taskIds.flatMap((taskId) => {
    const folder = openFolderOf(checkout, taskId);
    return folder ? { taskId, folder } : [];
  });
  const commands = new Map<string, Command>(
    taskIds.map((taskId) => [taskId, { kind: 'requeue', taskId, hint }]),
  );
  for (const { taskId, folder } of folders) {
    const { commit, touched } = await folder.commit();
    if (!touched) continue;
    await offerCommit(checkout, commit);
    commands.set(taskId, { kind: 'submit', taskId, commit, alreadyCommitted: false, hint });
    say(
      `Your changes in ${folder.path} are checked first. If they are refused, an agent continues from them.`,
    );
  }
  await sendCommands(checkout, say, [...commands.values()]);
  for (const { folder } of folders) folder.close();
}
