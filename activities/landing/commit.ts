import { join } from 'node:path';
import type { SlotInput } from '../../domain/attempt/attempt.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { createCommit } from '../../workspace/git/commits/create.ts';
import { readConfig } from '../../workspace/git/config.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { environmentError, faultOfCommand } from '../checks/faults/environment.ts';
import { failureOf, locationOf, writeFeedback } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { LandResult } from '../contract.ts';
import { mergeOfTask } from '../repair/merge-task.ts';
import { quoteOf, runHooksAndReword, subjectError } from './commit-hooks.ts';
import type { CommitMessage } from './message.ts';
import { namesCode, requireHooksAccept } from './trial-commit.ts';

type Committed = Extract<LandResult, { kind: 'landed' | 'refused' }> | { kind: 'rewritten'; tree: string };

/** Whether the work adds or removes a mention of a program, as it would to call it or to uninstall it. */
async function workMentions({ run }: Job, base: string, tree: string, program: string): Promise<boolean> {
  return (await run.git.run(['diff-tree', '-r', '--name-only', `-S${program}`, base, tree])) !== '';
}

/** Commits a tree with the user's hooks and signing. Work that a hook has changed must be checked again first. */
export async function commitWork(
  job: Job,
  { key, base }: SlotInput,
  tree: string,
  { documents, learned }: { documents: Documents; learned: ReadonlyMap<string, string> },
  message: CommitMessage,
): Promise<Committed> {
  const { run, slot } = job;
  const { plans } = run;
  const { worktree } = slot;
  const location = locationOf(run, key);
  const log = join(location.folder, 'commit.log');
  const statusFiles = plans.texts(documents, true, await plans.at(base));

  await slot.stopProcesses();
  await slot.restore(tree, base);
  slot.pristine = null;
  await worktree.staging.stageFiles(new Map([...statusFiles, ...learned]));
  const [staged, config] = await Promise.all([worktree.git.run(['write-tree']), readConfig(run.git)]);
  const hooked = await runHooksAndReword(
    job,
    config,
    { base, tree: staged, log, taskId: key.taskId },
    message,
  );
  if ('refusal' in hooked) {
    const { refusal } = hooked;
    if (refusal.ofMessage && !refusal.timedOut) {
      const fault = faultOfCommand(job, refusal, '');
      throw fault ? environmentError('Your commit-msg hook', fault) : subjectError(message, refusal);
    }
    const fault = faultOfCommand(job, refusal, '');
    // A hook may start a program only for staged code, so a trial commit would not show that it is missing.
    if (fault?.kind === 'program' && !(await workMentions(job, base, tree, fault.name)))
      throw environmentError('A commit hook', fault);
    // If the output names no code, the hook may now refuse every commit, because something on this machine
    // has changed.
    if (!namesCode(job, refusal) || fault) {
      const { plan, task } = await run.taskAt(base, key.taskId);
      await requireHooksAccept(job, { base, config, plan, task, location }, { refusedWork: true });
    }
    const quote = quoteOf(refusal);
    const reason = `a commit hook refused the commit: git ${refusal.ended}`;
    const failed = failureOf(location, reason, `git commit -m "${message.subject}"`, log);
    writeFeedback(location, failed);
    if (quote) {
      const event = { event: 'warning', type: 'hook', taskId: key.taskId } as const;
      run.journal.append(`${location.owner}/hook`, {
        ...event,
        message: `A commit hook says:\n${refusal.excerpt}`,
      });
    }
    const detail = quote ? `${reason}: ${quote}` : reason;
    return { kind: 'refused', failure: { ...failed.failure, code: 'commit', detail } };
  }
  if ('failure' in hooked) return { kind: 'refused', failure: hooked.failure };
  const { draft } = hooked;
  const changed =
    draft.tree === staged
      ? []
      : await run.git.list(['diff-tree', '-r', '-z', '--name-only', staged, draft.tree]);
  if (changed.some((path) => !plans.owns(path) && !learned.has(path)))
    return { kind: 'rewritten', tree: draft.tree };

  // Signing needs the user's key, so it happens outside the sandbox, where no hook runs.
  const options = { env: draft.env, timeoutMs: run.spec.timeoutsMs.check };
  const merged = (await mergeOfTask(run, { key, base }))?.theirs;
  const commit = await createCommit(run.git, config, { ...draft, parent: base, merged }, options);
  await worktree.detachAt(commit);
  worktree.noteIndex(commit);
  if (changed.length === 0) {
    plans.cacheCommit(commit, documents);
    return { kind: 'landed', commit };
  }

  // The hook changed only the plan's files, as a formatter does.
  const statusesIn = (plan: Plan): string => plan.tasks.map(({ status }) => status).join();
  const [meant, found] = await Promise.all([
    plans.parse(documents),
    plans.at(commit).then((texts) => texts && plans.parse(texts)),
  ]);
  const recorded = !run.spec.files.plan.tracked || (found && statusesIn(found) === statusesIn(meant));
  return recorded
    ? { kind: 'landed', commit }
    : { kind: 'refused', failure: failure('commit', 'a commit hook changed the statuses in the plan') };
}
