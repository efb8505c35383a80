// Runs a check once, in a checkout that is set up for it, and reads its result.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type CheckResult, withRepeat } from '../../domain/verification/checks/check-result.ts';
import type { TestResults } from '../../domain/verification/checks/test-results.ts';
import { maskStrings } from '../../workspace/secrets/mask.ts';
import { leaveOutTestFiles, prepareReporters, readTestResults } from '../../workspace/test-results/index.ts';
import type { Job } from '../context.ts';
import { deleteCoverageReports, readCoverageReport } from '../gates/coverage.ts';
import { isReusable } from '../worktrees/ignored-files.ts';
import type { Slot } from '../worktrees/slot.ts';
import type { CheckRun } from './check-run.ts';
import { resultIdOf, runsAfterBuild } from './check-run.ts';
import { checkOutClean } from './check-slot.ts';
import { type ArtifactLocation, type CommandFailure, runCommand, stepOf } from './project-command.ts';
import { freeLogName, logPrefix, recordFile, report } from './results/records.ts';
import type { Revision } from './revision.ts';
import { findRewrites } from './rewrites.ts';

/** The set-up failed, so no check can run on the revision. */
export class SetupFailed extends Error {
  constructor(readonly failed: CommandFailure) {
    super(failed.failure.detail);
  }
}

/** The code whose build output each slot holds, if the build was the last command there. */
const built = new WeakMap<Slot, string>();

/** A check that passes only after the build is not flaky. */
export function combine(first: CheckResult, second: CheckResult): CheckResult {
  return second.afterBuild && !first.afterBuild ? second : withRepeat(first, second);
}

/** `earlier` combines the runs before the one with this `number`. */
export async function runOnce(
  job: Job,
  check: CheckRun,
  number: number,
  earlier: CheckResult | null,
): Promise<CheckResult> {
  const { run, slot } = job;
  const { kind, command, revision, location } = check;
  const id = `${resultIdOf(check)}${earlier ? `-${number}` : ''}`;
  const file = recordFile(slot, id);
  const { name, result: finished } = file.read() ?? { name: freeLogName(check), result: null };
  if (finished) return finished;
  file.write({ name, result: null });
  const afterBuild = runsAfterBuild(check, !!earlier);
  if (!stepOf(slot, { name, id }).adoptable || !slot.worktree.linked) await prepare(job, check, afterBuild);

  const reportsDir = join(slot.scratch, 'test-reports');
  const readsTests = kind === 'test' || kind === 'task';
  let tests: TestResults | null | undefined;
  const readTests = async (log: string): Promise<void> => {
    if (tests !== undefined) return;
    tests = readsTests
      ? await readTestResults({
          reportsDir,
          log,
          worktree: slot.worktree.dir,
          reportFiles: await reportFilesIn(slot),
        })
      : null;
  };
  built.delete(slot);
  const { end, log, failed } = await runCommand(job, location, {
    name,
    id,
    label: kind === 'task' ? "the task's check" : `the ${logPrefix(kind)} check`,
    command,
    cwd: slot.workDir,
    timeoutMs: run.spec.timeoutsMs.check,
    runner: 'check',
    beforeStart(env) {
      // An interrupted run of this check may have left its output.
      rmSync(join(location.folder, `${name}.log`), { force: true });
      deleteCoverageReports(job);
      mkdirSync(reportsDir, { recursive: true });
      // If test files share a process, an edited one may have made the tests of others pass. The base's tests
      // then all run.
      leaveOutTestFiles(reportsDir, slot.worktree.dir, check.leftOut ?? [], check.on === 'base_tests');
      return readsTests ? prepareReporters(reportsDir, env) : {};
    },
    afterExit: readTests,
  });
  await readTests(log);
  const result: CheckResult = {
    command,
    failure: failed?.failure ?? null,
    timedOut: end.how === 'timeout',
    sandboxHint: failed?.sandboxHint,
    // The builder has its own worktree, so paths in this one would mislead it.
    excerpt: failed?.excerpt.replaceAll(`${slot.workDir}/`, '') ?? '',
    // The names were read before the log was masked.
    tests: tests ? maskStrings(tests) : null,
    afterBuild,
    flaky: false,
    flakyTests: [],
    coverage: readCoverageReport(job),
    rewrites: await findRewrites(job, revision.treeish),
    run: { log, durationMs: end.durationMs, taskId: location.taskId },
  };
  if (kind === 'build' && !failed) built.set(slot, revision.codeId);
  const merged = earlier ? combine(earlier, result) : result;
  report(job, check, { result, merged, id, log, repeated: !!earlier || (!!failed && !!check.failedMerged) });
  file.write({ name, result });
  return result;
}

/** Checks out a revision and runs its set-up. Throws `SetupFailed`. */
export async function setUp(job: Job, location: ArtifactLocation, revision: Revision): Promise<void> {
  built.delete(job.slot);
  const failed = await checkOutClean(job, location, revision);
  if (failed) throw new SetupFailed(failed);
}

async function prepare(job: Job, { revision, location }: CheckRun, afterBuild: boolean): Promise<void> {
  const { run, slot } = job;
  const build = afterBuild && revision.checks.find(({ kind }) => kind === 'build');
  if (build && built.get(slot) === revision.codeId && slot.worktree.linked) return;
  await setUp(job, location, revision);
  if (!build) return;
  // A failure is ignored here, because the build check reports it.
  await runCommand(job, location, {
    name: 'build-before-check',
    id: revision.codeId,
    label: 'the build',
    command: build.command,
    cwd: slot.workDir,
    timeoutMs: run.spec.timeoutsMs.check,
    runner: 'check',
  });
}

async function reportFilesIn(slot: Slot): Promise<string[]> {
  const paths = await slot.worktree.git.list(['ls-files', '-z', '--others', '--directory']);
  return paths.filter((path) => !isReusable(path) && !slot.state.copied.includes(path));
}
