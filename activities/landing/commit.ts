import { join } from 'node:path';
import type { SlotInput } from '../../domain/attempt/attempt.ts';
import { failure } from '../../domain/attempt/failure.ts';
import { UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { failureExcerpt } from '../../domain/verification/excerpt.ts';
import { commitError, signingOptions } from '../../workspace/git/commit-files.ts';
import { readConfig } from '../../workspace/git/config.ts';
import type { Documents } from '../../workspace/plan/format.ts';
import type { Plan } from '../../workspace/plan/read.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { fullDisk } from '../../workspace/store/disk.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import { failureOf, locationOf, writeFeedback } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { LandResult } from '../contract.ts';
import { runCommitHooks } from './commit-hooks.ts';
import type { CommitMessage } from './message.ts';

type Committed = Extract<LandResult, { kind: 'landed' | 'refused' }> | { kind: 'rewritten'; tree: string };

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
  const tryHooks = () =>
    runCommitHooks(job, config, { base, draft: { tree: staged, message: message.text, env: {} }, log });
  const output = (): string => mask(failureExcerpt(readEnds(log, 64 << 10).toString(), 1000));

  let hooked = await tryHooks();
  while ('ended' in hooked && hooked.ofMessage && message.reword(output())) hooked = await tryHooks();
  if ('ended' in hooked && hooked.ofMessage)
    throw new UserError(
      `Your commit-msg hook refuses every subject that ralph has tried, last "${message.subject}": ${oneLine(output(), 600)}`,
      'Set `commit_template` under [defaults] in .ralph.toml, such as "{type}(app): {title}", then run `ralph run`. The work is kept.',
    );
  if ('ended' in hooked) {
    const reason = `a commit hook refused the commit: git ${hooked.ended}`;
    const failed = failureOf(location, reason, `git commit -m "${message.subject}"`, log);
    writeFeedback(location, failed);
    return { kind: 'refused', failure: { ...failed.failure, code: 'commit' } };
  }
  message.remember();
  if ('failure' in hooked) return { kind: 'refused', failure: hooked.failure };
  const { draft } = hooked;
  const changed =
    draft.tree === staged
      ? []
      : await run.git.list(['diff-tree', '-r', '-z', '--name-only', staged, draft.tree]);
  if (changed.some((path) => !plans.owns(path) && !learned.has(path)))
    return { kind: 'rewritten', tree: draft.tree };

  // Signing needs the user's key, so it happens outside the sandbox, where no hook runs.
  const made = await run.git.attempt(['commit-tree', ...signingOptions(config), '-p', base, draft.tree], {
    input: draft.message,
    env: draft.env,
    timeoutMs: run.spec.timeoutsMs.check,
  });
  if (!made.ok) throw fullDisk(run.checkout.disks) || commitError(made.stderr);
  const commit = made.stdout.toString().trim();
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
