import { baseWithNewTests, withoutBuildersTests } from '../../../activities/proof/trees.ts';
import type { Evidence } from '../../../domain/verification/evidence.ts';
import type { Facts } from '../../../domain/verification/facts.ts';
import type { LandedCommit } from '../../../workspace/git/commits/landings.ts';
import { Git } from '../../../workspace/git/git.ts';
import { looseCommit } from '../../../workspace/git/merge.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { type RerunResult, runInCleanCheckout } from './clean-checkout.ts';

/** A check that was repeated on other code than the commit's. It must pass or fail as the evidence records. */
export interface RerunComparison extends RerunResult {
  on: 'base' | 'without_builders_tests' | 'base_with_new_tests';
  passedOriginally: boolean;
}

export interface Rerun {
  /** The set-up, and the checks that the commit passed, up to the first failure. */
  checks: RerunResult[];
  /** Empty unless all of `checks` passed. */
  comparisons: RerunComparison[];
  /** Why some runs could not be repeated. */
  problems: string[];
}

type Check = { command: string; taskId?: string };

const allPassed = (results: readonly RerunResult[]): boolean => results.every(({ passed }) => passed);

/** Repeats the runs that a landed commit's evidence records. */
export async function rerunLanding(
  checkout: Checkout,
  landing: LandedCommit,
  manifest: Evidence,
): Promise<Rerun> {
  const { facts, verdicts, trees } = manifest;
  if (facts) return new FactsRerun(checkout, landing, manifest, facts).run();
  // Release 0.1.0 recorded no facts, and ran all the checks in one worktree.
  const passed = verdicts.flatMap((one) =>
    one.by === 'check' && one.passed && one.tree === trees.checked ? one.command : [],
  );
  const run = { commit: landing.commit, commands: [...new Set(passed)] };
  const checks = passed.length > 0 ? await runInCleanCheckout(checkout, manifest, run) : [];
  return { checks, comparisons: [], problems: [] };
}

class FactsRerun {
  private readonly git: Git;

  constructor(
    private readonly checkout: Checkout,
    private readonly landing: LandedCommit,
    private readonly manifest: Evidence,
    private readonly facts: Facts,
  ) {
    this.git = new Git(checkout.root);
  }

  async run(): Promise<Rerun> {
    const checks = await this.repeatChecks();
    const { ownChecks, newTests, base: recorded } = this.facts;
    if (!allPassed(checks) || ownChecks.length + (newTests?.runs.length ?? 0) === 0)
      return { checks, comparisons: [], problems: [] };
    const base = await this.findBase();
    if (base) return { checks, comparisons: await this.repeatComparisons(base), problems: [] };
    const problem = `the code before the work (${recorded.slice(0, 12)}) is not in this repository, so the runs on it were not repeated`;
    return { checks, comparisons: [], problems: [problem] };
  }

  /** The commit's parent. For a hand-in that was partly committed, the tree from before those commits. */
  private async findBase(): Promise<string | undefined> {
    const { base } = this.facts;
    if (base === this.manifest.trees.base) return this.landing.parent;
    return (await this.git.ask(['cat-file', '-t', base])) ? this.commitOf(base) : undefined;
  }

  private commitOf(tree: string): Promise<string> {
    return looseCommit(this.git, tree, this.landing.parent ?? this.landing.commit, 'The code being checked');
  }

  /**
   * Runs a check as verification does (activities/checks/run-check.ts). The project's tests run after its
   * build. Any other check gets the build only on its second try, which `repeatsFailure` allows.
   */
  private async runCheck(
    commit: string,
    { command, taskId }: Check,
    repeatsFailure: boolean,
  ): Promise<RerunResult[]> {
    const { projectChecks } = this.facts;
    const kind = projectChecks.findLast((check) => check.command === command)?.kind;
    const build = projectChecks.find((check) => check.kind === 'build')?.command;
    const once = (builds: boolean): Promise<RerunResult[]> =>
      runInCleanCheckout(this.checkout, this.manifest, {
        commit,
        commands: [command],
        taskId,
        build: builds ? build : undefined,
      });
    const first = await once(kind === 'test');
    return allPassed(first) || !repeatsFailure ? first : once(kind === 'test' || kind === undefined);
  }

  private async repeatChecks(): Promise<RerunResult[]> {
    const { ownChecks, projectChecks } = this.facts;
    const results: RerunResult[] = [];
    for (const check of [...ownChecks, ...projectChecks.filter(({ passes }) => passes)]) {
      const steps = await this.runCheck(this.landing.commit, check, true);
      // Every checkout runs the same set-up, which is reported once.
      results.push(
        ...steps.filter((step) => !step.passed || !results.some(({ command }) => command === step.command)),
      );
      if (!allPassed(steps)) break;
    }
    return results;
  }

  private async repeatComparisons(base: string): Promise<RerunComparison[]> {
    const { git, facts, manifest } = this;
    const comparison = { base, tree: this.landing.commit, project: manifest.project };
    const results: RerunComparison[] = [];
    const repeat = async (
      on: RerunComparison['on'],
      commit: string,
      check: Check,
      passedOriginally: boolean,
    ): Promise<void> => {
      // Verification does not repeat the failures of new tests on the base's code, which it expects.
      const steps = await this.runCheck(commit, check, passedOriginally || on !== 'base_with_new_tests');
      const failed = steps.find(({ passed }) => !passed);
      results.push({
        command: check.command,
        on,
        passed: !failed,
        passedOriginally,
        excerpt: failed?.excerpt ?? '',
      });
    };

    for (const check of facts.ownChecks) {
      const { command, failsOnBase, passesWithoutBuildersTests } = check;
      await repeat('base', base, check, !failsOnBase);
      if (passesWithoutBuildersTests === null) continue;
      const tree = await withoutBuildersTests(git, { ...comparison, commands: [command] });
      // If the builder changed no test, this would only repeat the check of the commit itself.
      if (tree === comparison.tree) continue;
      // The fact is also false if the command succeeded by running no tests. The verdict has its exit status.
      const verdict = manifest.verdicts.findLast(
        (one) => one.by === 'check' && one.on === 'without_builders_tests' && one.command === command,
      );
      await repeat(
        'without_builders_tests',
        await this.commitOf(tree),
        check,
        passesWithoutBuildersTests || !!verdict?.passed,
      );
    }
    for (const run of facts.newTests?.runs ?? []) {
      const commit = await this.commitOf(await baseWithNewTests(git, comparison));
      const own = facts.ownChecks.find(({ command }) => command === run.command);
      await repeat('base_with_new_tests', commit, own ?? run, run.passed);
    }
    return results;
  }
}
