import { baseWithNewTests, withoutBuildersTests } from '../../../activities/proof/trees.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import { Git } from '../../../workspace/git/git.ts';
import type { LandedCommit } from '../../../workspace/git/landings.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { type CleanRun, type RerunResult, runInCleanCheckout } from './clean-checkout.ts';

/** A check that was repeated on other code than the commit's. It must pass or fail as the evidence records. */
export interface RerunComparison extends RerunResult {
  on: 'base' | 'without_builders_tests' | 'base_with_new_tests';
  passedOriginally: boolean;
}

/** As in a run, a check that should pass gets a second try before its failure is believed. */
async function runTwiceIfFailed(
  checkout: Checkout,
  manifest: Evidence,
  run: CleanRun,
): Promise<RerunResult[]> {
  const results = await runInCleanCheckout(checkout, manifest, run);
  return results.every(({ passed }) => passed) ? results : runInCleanCheckout(checkout, manifest, run);
}

/** The checks that a commit passed. The commands of one entry share a checkout, because tests may need the build. */
function passedChecks({
  facts,
  verdicts,
  trees,
  taskIds: [taskId = ''],
}: Evidence): Omit<CleanRun, 'commit'>[] {
  if (facts)
    return [
      ...facts.ownChecks.map(({ taskId, command }) => ({ taskId, commands: [command] })),
      { taskId, commands: facts.projectChecks.filter(({ passes }) => passes).map(({ command }) => command) },
    ];
  // Release 0.1.0 recorded no facts, and ran all the checks in one worktree.
  const commands = verdicts.flatMap((one) =>
    one.by === 'check' && one.passed && one.tree === trees.checked ? one.command : [],
  );
  return [{ taskId, commands: [...new Set(commands)] }];
}

/** Repeats the checks that a commit passed. Stops at the first failure. */
export async function rerunChecks(
  checkout: Checkout,
  commit: string,
  manifest: Evidence,
): Promise<RerunResult[]> {
  const results: RerunResult[] = [];
  for (const run of passedChecks(manifest).filter(({ commands }) => commands.length > 0)) {
    const steps = await runTwiceIfFailed(checkout, manifest, { ...run, commit });
    // Every checkout runs the same set-up, which is reported once.
    results.push(
      ...steps.filter((step) => !step.passed || !results.some(({ command }) => command === step.command)),
    );
    if (steps.some(({ passed }) => !passed)) break;
  }
  return results;
}

/** Repeats the runs that showed whether the checks and the new tests fail before the commit and pass after it. */
export async function rerunComparisons(
  checkout: Checkout,
  { commit, parent }: LandedCommit,
  manifest: Evidence,
): Promise<RerunComparison[]> {
  const { facts, project, taskIds } = manifest;
  if (!facts || !parent) return [];
  const git = new Git(checkout.root);
  const comparison = { base: parent, tree: commit, project };
  const commitOf = (tree: string): Promise<string> => looseCommit(git, tree, parent, 'Rerun');
  const results: RerunComparison[] = [];
  const repeat = async (
    on: RerunComparison['on'],
    code: string,
    { command, taskId }: { command: string; taskId: string },
    passedOriginally: boolean,
  ): Promise<void> => {
    const run = { commit: code, commands: [command], taskId };
    const steps = await (passedOriginally ? runTwiceIfFailed : runInCleanCheckout)(checkout, manifest, run);
    const failed = steps.find(({ passed }) => !passed);
    results.push({ command, on, passed: !failed, passedOriginally, excerpt: failed?.excerpt ?? '' });
  };

  for (const check of facts.ownChecks) {
    await repeat('base', parent, check, !check.failsOnBase);
    if (check.passesWithoutBuildersTests === null) continue;
    const tree = await withoutBuildersTests(git, { ...comparison, commands: [check.command] });
    // If the builder changed no test, this would repeat the check of the commit itself.
    if (tree !== commit)
      await repeat('without_builders_tests', await commitOf(tree), check, check.passesWithoutBuildersTests);
  }
  for (const { command, passed } of facts.newTests?.runs ?? []) {
    const code = await commitOf(await baseWithNewTests(git, comparison));
    await repeat('base_with_new_tests', code, { command, taskId: taskIds[0] ?? '' }, passed);
  }
  return results;
}
