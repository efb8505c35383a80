// Describes one check on one revision.
import { buildTimingOf } from '../../domain/verification/checks/build-timing.ts';
import type { CheckResult } from '../../domain/verification/checks/check-result.ts';
import type { CheckKind, CheckPurpose } from '../../domain/verification/checks/project-check.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { ArtifactLocation } from './project-command.ts';
import type { Revision } from './revision.ts';

/** Options for when a failed check is repeated. */
export interface RepeatOptions {
  /** Throw `RepeatPostponed` at a new failure, and do not repeat it. */
  postponesRepeat?: boolean;
  /**
   * The check's earlier failure on this work merged with other work. If this run fails in the same way, it
   * counts as the repeat.
   */
  failedMerged?: CheckResult | null;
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

/** A task's check may be the project's test command. */
export function withProjectsKind(check: CheckRun): CheckRun {
  const isTests = check.revision.checks.some(
    ({ kind, command }) => kind === 'test' && command === check.command,
  );
  return isTests ? { ...check, kind: 'test' } : check;
}

export function runsAfterBuild({ kind, revision, baseResult }: CheckRun, isRepeat: boolean): boolean {
  const timing = buildTimingOf(kind, baseResult);
  const hasBuild = revision.checks.some((check) => check.kind === 'build');
  return hasBuild && (timing === 'always' || (timing === 'on_repeat' && isRepeat));
}
