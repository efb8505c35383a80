import { failure, type ReviewReason } from '../../domain/attempt/failure.ts';
import { describeReviewReason } from '../../domain/reporting/text/failure.ts';
import {
  type CheckResult,
  compareResults,
  failsAnew,
  testsWith,
  union,
} from '../../domain/verification/checks/check-result.ts';
import { concernsOf, newTestsOf } from '../../domain/verification/checks/comparison.ts';
import type { Facts } from '../../domain/verification/facts.ts';
import { reasonsToReview, whyUnproved } from '../../domain/verification/proof.ts';
import type { Passed, Refused } from '../../domain/verification/verification.ts';
import type { CheckedCandidate, OwnCheck } from '../checks/candidate.ts';
import { resultOnBase } from '../checks/project-checks.ts';
import { writeFeedback } from '../checks/project-command.ts';
import { type Revision, revisionOf } from '../checks/revision.ts';
import type { Job } from '../context.ts';
import { startOfWork } from '../gates/committed.ts';
import { refusalOfCiRepair } from '../repair/ci-proof.ts';
import { readBuildNotes } from '../worktrees/build-notes.ts';
import { measurementsFile } from './measurements.ts';
import { runOnMixedTree } from './mixed-run.ts';
import { baseWithNewTests, withoutBuildersTests } from './trees.ts';

/** Finds out what the checks prove about a candidate that has passed them, and whether a reviewer must decide. */
export async function measureProof(job: Job, checked: CheckedCandidate): Promise<Passed | Refused> {
  const { run } = job;
  const { input, inspection, location, taskIds, failedTasks, projectChecks } = checked;
  const startTree = await startOfWork(run, input);
  const start = startTree === input.base ? checked.base : await revisionOf(run, startTree, input.base);
  const own: MeasuredCheck[] = [];
  for (const check of checked.ownChecks) own.push(await measureOwnCheck(job, checked, start, check));

  const tests = projectChecks.find(({ kind }) => kind === 'test');
  const results = [...own, ...projectChecks].map(({ now }) => now);
  const missingTests = union([
    ...own.map(({ base, now }) => compareResults(base, now).missing),
    tests?.difference?.missing ?? [],
  ]);
  const facts: Facts = {
    base: start.treeish,
    ownChecks: own.map(({ fact }) => fact),
    projectChecks: projectChecks.map(({ kind, command, base, now }) => ({
      kind,
      command,
      passesOnBase: base && !base.failure,
      passes: !now.failure,
      flaky: now.flaky,
      testsRun: now.tests && testsWith(now, 'passed', 'failed').length,
    })),
    newTests: null,
    missingTests,
    newFailures: tests?.difference?.newFailures ?? [],
    stillFailing: tests?.difference?.stillFailing ?? [],
    fixedTests: tests?.difference?.fixed ?? [],
    flakyTests: [...new Set(results.flatMap(({ flakyTests }) => flakyTests))],
    strayFiles: inspection.strayFiles,
    stubs: inspection.stubs,
    onlyChanges: inspection.onlyChanges,
    unfinished: readBuildNotes(run, input.key).unfinished ?? null,
  };
  const concerns = concernsOf(facts, {
    gateFindings: inspection.concerns,
    failsWithBaseTests: await failsWithBaseTests(job, checked),
    guardsTests: run.spec.gates.tests,
    baseChecks: checked.base.checks,
    unexplained: !!tests?.difference?.unexplained,
  });
  const refusal = run.repair?.isCiTask(input.task.id) && (await refusalOfCiRepair(job, checked, concerns));
  if (refusal) return { kind: 'refused', failure: refusal };
  const reasons = reasonsToReview(input, taskIds, facts, concerns);
  const tested = taskIds.every((id) => !whyUnproved(facts, id));
  const needsJudging = reasons.length > 0 && !input.approved;
  if (needsJudging && input.reviewEnabled) facts.newTests = await measureNewTests(job, checked, start, own);

  const comparisons =
    tests?.base && tests.difference?.unexplained
      ? [{ command: tests.command, before: tests.base.excerpt, after: tests.now.excerpt }]
      : [];
  measurementsFile(location.folder).write({ version: 1, facts, comparisons });
  if (needsJudging && !input.reviewEnabled) {
    if (facts.unfinished && !tested)
      return { kind: 'refused', failure: failure('unfinished'), approvable: true };
    warnOfUnreviewed(job, checked, concerns);
  }
  const flaky = results.some((result) => result.flaky);
  return {
    kind: 'passed',
    inspection,
    taskIds,
    failedTasks,
    flaky,
    projectGreen: tests ? !tests.now.failure : null,
    tested,
    reasons,
  };
}

interface MeasuredCheck extends OwnCheck {
  base: CheckResult;
  fact: Facts['ownChecks'][number];
}

async function measureOwnCheck(
  job: Job,
  checked: CheckedCandidate,
  start: Revision,
  check: OwnCheck,
): Promise<MeasuredCheck> {
  const { git, spec } = job.run;
  const { taskId, command, location, now } = check;
  const base = await resultOnBase(job, { kind: 'task', command, revision: start, location });
  let passesWithoutBuildersTests: boolean | null = null;
  if (base.failure) {
    const comparison = { base: start.treeish, tree: checked.inspection.tree, project: spec.project };
    const tree = await withoutBuildersTests(git, { ...comparison, commands: [command] });
    const alone =
      tree === comparison.tree
        ? now
        : await runOnMixedTree(job, checked, {
            tree,
            kind: 'task',
            command,
            location,
            on: 'without_builders_tests',
          });
    // A check that reported tests on the base, and passes by running none, shows nothing.
    passesWithoutBuildersTests =
      !!alone && !alone.failure && (!base.tests || testsWith(alone, 'passed').length > 0);
  }
  return {
    ...check,
    base,
    fact: { taskId, command, failsOnBase: !!base.failure, passesWithoutBuildersTests, flaky: now.flaky },
  };
}

/** Whether a project check does better on the candidate than on every tree that has the base's tests and settings. */
async function failsWithBaseTests(job: Job, checked: CheckedCandidate): Promise<boolean> {
  const { inspection, location, projectChecks } = checked;
  if (inspection.baselines.length === 0) return false;
  for (const { kind, command, base, now } of projectChecks) {
    if (!base || (kind !== 'test' && !inspection.changesCheckSettings)) continue;
    const isWorse = (result: CheckResult): boolean => failsAnew(now, result);
    // Other settings can change the result of any test.
    const known = inspection.changesCheckSettings ? undefined : { base, now };
    const check = { kind, command, location, on: 'base_tests' as const, isUnexpected: isWorse, known };
    const results: (CheckResult | null)[] = [];
    for (const tree of inspection.baselines) {
      if (results.some((result) => result && !isWorse(result))) break;
      results.push(await runOnMixedTree(job, checked, { ...check, tree }));
    }
    if (results.some((result) => result && !isWorse(result))) continue;
    if (results[0])
      writeFeedback(location, results[0], 'With the tests and check settings as they were before this work:');
    return true;
  }
  return false;
}

/** Runs the candidate's tests on the base's code. The failures are expected, so they are not repeated. */
async function measureNewTests(
  job: Job,
  checked: CheckedCandidate,
  start: Revision,
  own: readonly MeasuredCheck[],
): Promise<Facts['newTests']> {
  const { git, spec } = job.run;
  const suite = checked.projectChecks.filter(({ kind }) => kind === 'test');
  const checks = [
    ...suite.map((check) => ({ ...check, location: checked.location })),
    ...own
      .filter(({ command, fact }) => !fact.passesWithoutBuildersTests && suite[0]?.command !== command)
      .map((check) => ({ ...check, kind: 'task' as const })),
  ];
  const tree =
    checks.length > 0 &&
    (await baseWithNewTests(git, {
      base: start.treeish,
      tree: checked.inspection.tree,
      project: spec.project,
    }));
  const measured = [];
  for (const { kind, command, location, base, now } of tree && tree !== start.treeish ? checks : []) {
    const before = await runOnMixedTree(job, checked, {
      tree: tree || '',
      kind,
      command,
      location,
      on: 'base_with_new_tests',
      isUnexpected: () => false,
      // Tests that were committed before this candidate are new too, though it did not change them.
      known: { base: start === checked.base ? base : null, now },
    });
    if (!before) return null;
    measured.push({ base, now, before });
  }
  return newTestsOf(measured);
}

function warnOfUnreviewed(
  { run }: Job,
  { input, location }: CheckedCandidate,
  concerns: readonly ReviewReason[],
): void {
  for (const concern of concerns.map(describeReviewReason)) {
    const message = `Review is off, so nobody has judged this about ${input.task.id}: ${concern}.`;
    run.journal.append(`${location.owner}/${message}`, {
      event: 'warning',
      type: 'unreviewed',
      taskId: input.task.id,
      message,
    });
  }
}
