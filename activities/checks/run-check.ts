import { copyFileSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { buildTimingOf } from '../../domain/verification/checks/build-timing.ts';
import {
  type CheckResult,
  checkResultSchema,
  withRepeat,
} from '../../domain/verification/checks/check-result.ts';
import {
  chanceFailures,
  type Doubts,
  failAlike,
  isProbablyChance,
  needsRepeat,
} from '../../domain/verification/checks/flakiness.ts';
import type { CheckKind, CheckPurpose } from '../../domain/verification/checks/project-check.ts';
import type { TestResults } from '../../domain/verification/checks/test-results.ts';
import { JsonFile, makeFolder } from '../../workspace/files.ts';
import { maskStrings } from '../../workspace/secrets/mask.ts';
import { digest } from '../../workspace/store/digest.ts';
import { leaveOutTestFiles, prepareReporters, readTestResults } from '../../workspace/test-results/index.ts';
import type { Job } from '../context.ts';
import { deleteCoverageReports, readCoverageReport } from '../gates/coverage.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { readBuildNotesIn } from '../worktrees/build-notes.ts';
import { isReusable } from '../worktrees/ignored-files.ts';
import type { Slot } from '../worktrees/slot.ts';
import { checkOutClean, finishedRunsFolder } from './check-slot.ts';
import { type ArtifactLocation, type CommandFailure, runCommand, stepOf } from './project-command.ts';
import type { Revision } from './revision.ts';
import { findRewrites } from './rewrites.ts';

/** Changes when a failure is repeated. */
export interface RepeatOptions {
  /** Throw `RepeatPostponed` at a new failure, and do not repeat it. */
  postponesRepeat?: boolean;
  /** The check's first run, on the same work merged with other work. The same failure again counts as its repeat. */
  failedMerged?: CheckResult | null;
}

export class RepeatPostponed extends Error {
  constructor(
    readonly command: string,
    readonly resultId: string,
  ) {
    super(`The check failed once: ${command}`);
  }
}

/** One check on one revision. */
export interface CheckRun extends RepeatOptions {
  kind: CheckKind | 'task';
  command: string;
  revision: Revision;
  on: CheckPurpose;
  location: ArtifactLocation;
  /** The same check's result on the base, if it is known. */
  baseResult?: CheckResult | null;
  /** Whether a failure cannot refuse the work, because the base has it too. */
  isExpected?(result: CheckResult): boolean;
  /** Test files that the runner may leave out, from the root of the repository. */
  leftOut?: readonly string[];
}

/** The set-up failed, so no check can run on the revision. */
export class SetupFailed extends Error {
  constructor(readonly failed: CommandFailure) {
    super(failed.failure.detail);
  }
}

const LOG_SUFFIXES: Record<CheckPurpose, string> = {
  candidate: '',
  commit: '',
  base: '-before',
  base_tests: '-baseline',
  without_builders_tests: '-without-new-tests',
  base_with_new_tests: '-new-tests-before',
  without_plan: '-without-plan',
};

/** The run's log, and its result once it has ended. */
const recordSchema = z.object({ name: z.string(), result: checkResultSchema.nullable() });

/** The code whose build output each slot holds, if the build was the last command there. */
const built = new WeakMap<Slot, string>();

/** Identifies a check's result. A task's check that reads the task's id is a different check for each task. */
export function resultIdOf({
  kind,
  revision,
  command,
  location,
  leftOut = [],
}: Omit<CheckRun, 'on'>): string {
  const taskId = kind === 'task' && command.includes('RALPH_TASK_ID') && location.taskId;
  return digest([revision.codeId, command, taskId, ...leftOut].join('\n'), 32);
}

/**
 * Runs a check in a clean checkout, and repeats it if `doubts` its result. Tests run after the project's build,
 * as they do in CI. Other checks get the build only when they are repeated, because most need none.
 */
export async function runCheck(
  job: Job,
  given: CheckRun,
  doubts: Doubts = ({ failure }) => !!failure,
): Promise<CheckResult> {
  const { flakyFailures } = job.run;
  const check = withProjectsKind(given);
  let result = await runOnce(job, check, 1, null);
  const known = (): Set<string> => flakyFailures.names();
  // A failure without the build says little yet.
  const repeatAddsBuild = runsAfterBuild(check, true) && !result.afterBuild;
  const isRepeat = !repeatAddsBuild && !!check.failedMerged && failAlike(check.failedMerged, result);
  for (let runs = isRepeat ? 2 : 1; await needsRepeat(result, runs, doubts, known); runs++) {
    const mayPostpone = runs === 1 && check.postponesRepeat && !repeatAddsBuild;
    if (mayPostpone && !(await isProbablyChance(result, doubts, known())))
      throw new RepeatPostponed(check.command, resultIdOf(check));
    const earlier = result;
    result = combine(earlier, await runOnce(job, check, runs + 1, earlier));
    flakyFailures.add(chanceFailures(earlier, result));
  }
  return result;
}

/** A task's check may be the project's test command. */
function withProjectsKind(check: CheckRun): CheckRun {
  const isTests = check.revision.checks.some(
    ({ kind, command }) => kind === 'test' && command === check.command,
  );
  return isTests ? { ...check, kind: 'test' } : check;
}

/** Like `runCheck`, but a check that has passed on the same code is not run again. */
export async function reuseOrRun(job: Job, check: CheckRun, doubts?: Doubts): Promise<CheckResult> {
  const reused = reusePass(job, withProjectsKind(check));
  const result = reused ?? (await runCheck(job, check, doubts));
  if (!result.failure) job.run.checkResults.write(resultIdOf(check), result);
  return result;
}

/** A result of this run, or else of an interrupted attempt of an earlier run that this attempt continues. */
function storedResult({ run }: Job, id: string, { folder }: ArtifactLocation): CheckResult | null {
  const own = run.checkResults.read(id);
  if (own) return own;
  const runIds = readBuildNotesIn(folder).continues.map((attempt) => dirname(attempt));
  return runIds.flatMap((runId) => run.checkResults.readInEarlierRun(id, runId) ?? []).at(-1) ?? null;
}

/** Reports a stored pass for this owner, with a copy of its log for the evidence. */
function reusePass(job: Job, check: CheckRun): CheckResult | null {
  const { kind, location } = check;
  const id = resultIdOf(check);
  const result = storedResult(job, id, location);
  if (!result?.run || result.failure || !existsSync(result.run.log)) return null;
  // A script that a task's check calls may read the task's id.
  if (kind === 'task' && result.run.taskId !== location.taskId) return null;
  if (result.afterBuild && !runsAfterBuild(check, true)) return null;
  const file = recordFile(job.slot, id);
  if (file.read()) return result;
  const name = freeLogName(check);
  const log = join(location.folder, `${name}.log`);
  makeFolder(location.folder);
  copyFileSync(result.run.log, log);
  report(job, check, { result, merged: result, id, log, repeated: false, reused: true });
  file.write({ name, result });
  return result;
}

/** The result of the first run of a check by the slot's owner. */
export function firstRunOf({ slot }: Job, resultId: string): CheckResult | null {
  return recordFile(slot, resultId).read()?.result ?? null;
}

function recordFile(slot: Slot, id: string): JsonFile<z.infer<typeof recordSchema>> {
  return new JsonFile(join(finishedRunsFolder(slot), `${id}.json`), recordSchema);
}

/** A check that passes only after the build is not flaky. */
function combine(first: CheckResult, second: CheckResult): CheckResult {
  return second.afterBuild && !first.afterBuild ? second : withRepeat(first, second);
}

function runsAfterBuild({ kind, revision, baseResult }: CheckRun, isRepeat: boolean): boolean {
  const timing = buildTimingOf(kind, baseResult);
  const hasBuild = revision.checks.some((check) => check.kind === 'build');
  return hasBuild && (timing === 'always' || (timing === 'on_repeat' && isRepeat));
}

/** `earlier` combines the runs before the one with this `number`. */
async function runOnce(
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
      // In a shared process, an edited test file may have made the tests of other files pass.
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
  report(job, check, { result, merged, id, log, repeated: !!earlier });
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

const logPrefix = (kind: CheckRun['kind']): string => (kind === 'test' ? 'project' : kind);

/** Each run has a log of its own, because the results of its tests are read from it. */
function freeLogName({ kind, on, location }: CheckRun): string {
  const name = `${logPrefix(kind)}-check${LOG_SUFFIXES[on]}`;
  for (let number = 1; ; number++) {
    const numbered = number === 1 ? name : `${name}-${number}`;
    if (!existsSync(join(location.folder, `${numbered}.log`))) return numbered;
  }
}

async function reportFilesIn(slot: Slot): Promise<string[]> {
  const paths = await slot.worktree.git.list(['ls-files', '-z', '--others', '--directory']);
  return paths.filter((path) => !isReusable(path) && !slot.state.copied.includes(path));
}

interface FinishedRun {
  result: CheckResult;
  /** The result together with those of the earlier runs. */
  merged: CheckResult;
  id: string;
  log: string;
  repeated: boolean;
  reused?: true;
}

function report(
  { run }: Job,
  { kind, command, revision, on, location, isExpected }: CheckRun,
  { result, merged, id, log, repeated, reused }: FinishedRun,
): void {
  const name = kind === 'task' ? 'task' : 'project';
  const passed = !merged.failure;
  const baseline = on !== 'candidate' && on !== 'commit';
  recordVerdicts(location.folder, [
    { by: 'check', name, kind, on, command, tree: revision.treeish, baseline, passed, log: basename(log) },
  ]);
  run.journal.append(`${location.owner}/${id}`, {
    event: 'check',
    taskId: location.taskId,
    name,
    kind,
    on,
    command,
    passed,
    repeated,
    reused,
    flaky: merged.flaky,
    flakyTests: merged.flakyTests.slice(0, 50),
    required: isExpected && !isExpected(merged),
    baseline,
    duration_ms: reused ? 0 : (result.run?.durationMs ?? 0),
    excerpt: passed ? '' : result.excerpt,
    log: relative(run.checkout.root, log),
  });
}

/** Returns the stored result of a check, or else runs the check and stores its result. */
export function storedOrRun(job: Job, check: CheckRun): Promise<CheckResult> {
  const { checkResults } = job.run;
  const id = resultIdOf(check);
  return checkResults.exclusively(id, async () => {
    job.signal.throwIfAborted();
    const stored = checkResults.read(id);
    if (stored) return stored;
    const result = await runCheck(job, check);
    checkResults.write(id, result);
    return result;
  });
}
