// What each run of a check leaves behind: its log, its record in the slot, its verdict and its event.
import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import * as z from 'zod';
import { type CheckResult, checkResultSchema } from '../../../domain/verification/checks/check-result.ts';
import type { CheckPurpose } from '../../../domain/verification/checks/project-check.ts';
import { JsonFile } from '../../../workspace/files.ts';
import type { Job } from '../../context.ts';
import { recordVerdicts } from '../../landing/evidence.ts';
import type { Slot } from '../../worktrees/slot.ts';
import type { CheckRun } from '../check-run.ts';
import { finishedRunsFolder } from '../check-slot.ts';

const LOG_SUFFIXES: Record<CheckPurpose, string> = {
  candidate: '',
  commit: '',
  base: '-before',
  base_tests: '-baseline',
  without_builders_tests: '-without-new-tests',
  base_with_new_tests: '-new-tests-before',
  without_plan: '-without-plan',
};

/** The name of a check's log, and its result once it has ended. */
const recordSchema = z.object({ name: z.string(), result: checkResultSchema.nullable() });

/** The result of the first run of a check by the slot's owner. */
export function firstRunOf({ slot }: Job, resultId: string): CheckResult | null {
  return recordFile(slot, resultId).read()?.result ?? null;
}

export function recordFile(slot: Slot, id: string): JsonFile<z.infer<typeof recordSchema>> {
  return new JsonFile(join(finishedRunsFolder(slot), `${id}.json`), recordSchema);
}

export const logPrefix = (kind: CheckRun['kind']): string => (kind === 'test' ? 'project' : kind);

/** Each run has a log of its own, because the results of its tests are read from it. */
export function freeLogName({ kind, on, location }: CheckRun): string {
  const name = `${logPrefix(kind)}-check${LOG_SUFFIXES[on]}`;
  for (let number = 1; ; number++) {
    const numbered = number === 1 ? name : `${name}-${number}`;
    if (!existsSync(join(location.folder, `${numbered}.log`))) return numbered;
  }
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

export function report(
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
