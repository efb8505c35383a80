import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { formatDuration } from '../../domain/text.ts';
import { fullDisk } from '../store/disk.ts';
import { timeAwakeSince } from './sleep.ts';
import type { CommandLine, DetachedStep, StepEnd } from './step.ts';

const POLL_MS = 50;
const POLLS_PER_EXACT_LOOK = 20;
/** Far above any real transcript, and below what fills a disk. */
const MAX_OUTPUT_BYTES = 4 * 2 ** 30;

export interface Supervision {
  /** Aborting leaves the process running, for a retry to adopt or the workflow to stop. */
  signal: AbortSignal;
  timeoutMs: number;
  /** Called at each poll. Returns how long the process may now stay silent and what that would mean, or `cut` to end it. */
  follow?(): { silenceMs: number; means: 'idle' | 'lingered' } | 'cut';
  /** Called if it fails. Returns what else may have caused that. */
  environmentError?(): Error | undefined;
  /** Gives the command as it is to be started, once `beforeStart` has made all that it needs. */
  confine?(command: CommandLine): CommandLine;
  /** Called only if the process has to be started, just before it is. */
  beforeStart?(): Promise<void>;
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
  const seen = await watch(step, outputs, supervision);
  const failed = !succeeded(seen) && seen.how !== 'flood';
  const environmentError =
    failed && (fullDisk([command.cwd, dirname(command.stdout)]) ?? supervision.environmentError?.());
  if (environmentError) {
    // It is no verdict on the work, so the step is run again.
    await step.discard();
    throw environmentError;
  }
  return step.finish(seen);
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
  let heard = { bytes: 0, at: Date.now() };

  for (let poll = 1; ; poll++) {
    await new Promise<void>((resolve) => {
      wake = resolve;
      setTimeout(resolve, POLL_MS);
    });
    signal.throwIfAborted();
    const alive = running(poll % POLLS_PER_EXACT_LOOK === 0);
    const { exitCode } = step;
    if (exitCode !== null) return ended('exited', exitCode);
    if (!alive) return ended('vanished');

    const bytes = outputs.reduce(
      (sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0),
      0,
    );
    if (bytes !== heard.bytes) heard = { bytes, at: Date.now() };
    const patience = follow?.();
    if (patience === 'cut') return ended('cut');
    if (bytes > MAX_OUTPUT_BYTES) return ended('flood');
    if (timeAwakeSince(startedAt) > timeoutMs) return ended('timeout');
    if (patience && timeAwakeSince(heard.at) > patience.silenceMs) return ended(patience.means);
  }
}

export function succeeded(end: StepEnd): boolean {
  return end.how === 'exited' && end.exitCode === 0;
}

/** Completes a sentence whose subject is the process. */
export function describeEnd({ how, exitCode, durationMs }: StepEnd): string {
  switch (how) {
    case 'exited':
      return `exited with status ${exitCode}`;
    case 'timeout':
      return `timed out after ${formatDuration(durationMs)}`;
    case 'idle':
      return `fell silent and was stopped after ${formatDuration(durationMs)}`;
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
