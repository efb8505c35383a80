// ralph commits the user's plan without hooks, and drops an agent's edits to it. So no agent can fix a check
// that the plan itself fails.
import { basename } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { listed } from '../../../domain/text.ts';
import { shortCommand } from '../../../domain/verification/checks/project-check.ts';
import { treeWith } from '../../../workspace/git/changes.ts';
import type { Job } from '../../context.ts';
import { storedOrRun } from '../results/reuse.ts';
import type { Revision } from '../revision.ts';
import type { OnCommit } from '../trial.ts';

async function withoutFiles({ run }: Job, revision: Revision, paths: string[]): Promise<Revision> {
  const commit = revision.treeish;
  const removed = { mode: '000000', blob: '0'.repeat(commit.length) };
  const tree = await treeWith(run.git, commit, new Map(paths.map((path) => [path, removed])));
  // The usual code id ignores the plan, and would find the stored result of the tree that has the plan.
  return { ...revision, treeish: tree, parent: commit, codeId: tree };
}

/** Throws if a project check's output names a file of the plan, and the check passes without that file. */
export async function requirePlanPassesChecks(job: Job, target: OnCommit): Promise<void> {
  const { git, plans } = job.run;
  if (plans.trackedPaths.length === 0) return;
  const { revision } = target;
  for (const check of revision.checks) {
    const { failure, excerpt } = await storedOrRun(job, { ...target, ...check });
    if (!failure) continue;
    const paths = plans.trackedPaths.map((path) => `./${path}`);
    const files = await git.list(['ls-tree', '-r', '-z', '--name-only', revision.treeish, '--', ...paths]);
    const named = files.filter((path) => excerpt.includes(basename(path)));
    if (named.length === 0) continue;
    const without = await storedOrRun(job, {
      ...target,
      ...check,
      revision: await withoutFiles(job, revision, named),
      on: 'without_plan',
    });
    if (without.failure) continue;
    throw new UserError(
      `\`${shortCommand(check.command)}\` fails because of the plan: it passes without ${listed(named, 3)}. ralph commits the plan as you wrote it, and no agent may change it.`,
      'Format or correct the plan, or commit a rule that makes the check ignore it. Then run `ralph run`.',
    );
  }
}
