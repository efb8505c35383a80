import { join } from 'node:path';
import type { SlotInput } from '../../domain/attempt/attempt.ts';
import { failure } from '../../domain/attempt/failure.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { describeEnd, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { redirectedVariables } from '../../workspace/sandbox/redirect/index.ts';
import { unset, withheldFrom } from '../agents/credentials.ts';
import { failureOf, locationOf, writeFeedback } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { LandResult } from '../contract.ts';
import { sandboxPolicyOf } from '../worktrees/sandbox.ts';

type Committed = Extract<LandResult, { kind: 'landed' | 'refused' }> | { kind: 'rewritten'; tree: string };

/** Runs `git commit` with the user's hooks and signing, then checks what the commit really contains. */
export async function commitWork(
  { run, slot, signal }: Job,
  { key, base }: SlotInput,
  tree: string,
  { documents, learned }: { documents: Documents; learned: ReadonlyMap<string, string> },
  message: string,
): Promise<Committed> {
  const { plans } = run;
  const { worktree } = slot;
  const location = locationOf(run, key);
  const log = join(location.folder, 'commit.log');
  const statusFiles = plans.texts(documents, true, await plans.at(base));

  const step = slot.step('commit');
  await slot.stopProcesses();
  await slot.restore(tree, base);
  slot.pristine = null;
  await worktree.stageFiles(new Map([...statusFiles, ...learned]));
  const staged = await worktree.git.run(['write-tree']);
  // A title may begin with "#", which git's default clean-up would remove as a comment.
  const argv = (await worktree.hookedGit()).argv([
    'commit',
    '--quiet',
    '--allow-empty',
    '--cleanup=whitespace',
    '-m',
    message,
  ]);
  const end = await supervise(
    step,
    {
      argv,
      cwd: worktree.dir,
      stdout: log,
      env: { ...redirectedVariables(sandboxPolicyOf({ run, slot })), ...unset(withheldFrom(run.spec)) },
    },
    { signal, timeoutMs: run.spec.timeoutsMs.check, environmentError: slot.environmentError },
  );
  if (!succeeded(end)) {
    const reason = `a commit hook or signing refused the commit: git ${describeEnd(end)}`;
    const failed = failureOf(location, reason, `git commit -m "${message.split('\n')[0]}"`, log);
    writeFeedback(location, failed);
    return { kind: 'refused', failure: { ...failed.failure, code: 'commit' } };
  }

  const [made, nothingStaged] = await Promise.all([
    worktree.git.run(['rev-list', '--max-count=1', '--format=%T %P', 'HEAD']),
    worktree.git.attempt(['diff-index', '--cached', '--quiet', 'HEAD', '--']),
  ]);
  const [, commit = '', committed = '', ...parents] = made.split(/\s/);
  if (parents.join() !== base)
    return { kind: 'refused', failure: failure('commit', 'a commit hook made commits of its own') };
  if (committed === staged) {
    if (nothingStaged.ok) worktree.noteIndex(commit);
    plans.cacheCommit(commit, documents);
    return { kind: 'landed', commit };
  }

  const changed = await worktree.git.list(['diff-tree', '-r', '-z', '--name-only', staged, committed]);
  if (changed.some((path) => !plans.trackedPaths.includes(path) && !learned.has(path))) {
    return { kind: 'rewritten', tree: committed };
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
