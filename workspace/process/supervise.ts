import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { formatDuration } from '../../domain/text.ts';
import { fullDisk } from '../store/disk.ts';
import { timeAwakeSince } from './sleep.ts';
import type { CommandLine, DetachedStep, StepEnd } from './step.ts';

const POLL_MS = 50;
const POLLS_PER_EXACT_CHECK = 20;
/** The output limit is far above any real transcript, and keeps a runaway process from filling the disk. */
const MAX_OUTPUT_BYTES = 4 * 2 ** 30;

export interface Supervision {
  /**
   * Aborting ends the supervision but leaves the process running, so that a retry can adopt it or the
   * workflow can stop it.
   */
  signal: AbortSignal;
  timeoutMs: number;
  /**
   * Called at each poll. Returns how long the process may produce no output and how to report it if it does
   * so for longer, or `cut` to stop the process now.
   */
  follow?(): { silenceMs: number; means: 'idle' | 'lingered' } | 'cut';
  /**
   * Called when the process has ended. Returns an error if the environment has made its result meaningless,
   * even a success: a check may pass in a deleted worktree.
   */
  environmentError?(): Error | undefined;
  /**
   * Wraps the command in the sandbox. Called after `beforeStart`, which creates the files that the sandbox
   * rules refer to.
   */
  confine?(command: CommandLine): CommandLine;
  /** Called just before the process starts. Not called for an adopted process. */
  beforeStart?(): Promise<void>;
  /** Called when the process has ended, while its output is still whole. */
  beforeFinish?(): Promise<void>;
}

/** Runs a step to its end: returns its stored result, adopts its live process, or else starts it. */
export async function supervise(
  step: DetachedStep,
  command: CommandLine,
  supervision: Supervision,
): Promise<StepEnd> {
  const stored = step.end;
  if (stored) return stored;
  if (!step.adoptable) {
    await step.discard();
    await supervision.beforeStart?.();
    supervision.signal.throwIfAborted();
    step.start(supervision.confine?.(command) ?? command);
  }
  const outputs = [...new Set([command.stdout, command.stderr ?? command.stdout])];
  const end = await watch(step, outputs, supervision);
  const failed = !succeeded(end) && end.how !== 'flood';
  const environmentError =
    (failed && fullDisk([command.cwd, dirname(command.stdout)])) || supervision.environmentError?.();
  if (environmentError) {
    // The result says nothing about the work, so it is discarded and a retry runs the step again.
    await step.discard();
    throw environmentError;
  }
  await supervision.beforeFinish?.();
  return step.finish(end);
}

async function watch(
  step: DetachedStep,
  outputs: string[],
  { signal, timeoutMs, follow }: Supervision,
): Promise<StepEnd> {
  const { startedAt, running } = step.watchHandle();
  const ended = (how: StepEnd['how'], exitCode: number | null = null): StepEnd => ({
    how,
    exitCode,
    durationMs: timeAwakeSince(startedAt),
  });
  let wake = (): void => {};
  void step.exited?.then(() => wake());
  let lastOutput = { bytes: 0, at: Date.now() };

  for (let poll = 1; ; poll++) {
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, POLL_MS);
    });
    signal.throwIfAborted();
    const alive = running(poll % POLLS_PER_EXACT_CHECK === 0);
    const { exitCode } = step;
    if (exitCode !== null) return ended('exited', exitCode);
    if (!alive) return ended('vanished');

    const bytes = outputs.reduce(
      (sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0),
      0,
    );
    if (bytes !== lastOutput.bytes) lastOutput = { bytes, at: Date.now() };
    const silenceLimit = follow?.();
    if (silenceLimit === 'cut') return ended('cut');
    if (bytes > MAX_OUTPUT_BYTES) return ended('flood');
    if (timeAwakeSince(startedAt) > timeoutMs) return ended('timeout');
    if (silenceLimit && timeAwakeSince(lastOutput.at) > silenceLimit.silenceMs)
      return ended(silenceLimit.means);
  }
}

export function succeeded(end: StepEnd): boolean {
  return end.how === 'exited' && end.exitCode === 0;
}

/** Describes how a process ended, as a phrase that follows its name: "the check timed out after 20m". */
export function describeEnd({ how, exitCode, durationMs }: StepEnd): string {
  switch (how) {
    case 'exited':
      return `exited with status ${exitCode}`;
    case 'timeout':
      return `timed out after ${formatDuration(durationMs)}`;
    case 'idle':
      return `produced no output for too long and was stopped after ${formatDuration(durationMs)}`;
    case 'lingered':
      return 'did not exit after its result';
    case 'flood':
      return `printed more than ${MAX_OUTPUT_BYTES / 2 ** 30} GB and was stopped`;
    case 'vanished':
      return 'was killed';
    case 'cut':
      return 'was stopped';
  }
}

export function shell(command: string): string[] {
  return ['/bin/sh', '-c', command];
}
