import { join, relative } from 'node:path';
import { type AttemptKey, attemptName } from '../../domain/attempt/attempt.ts';
import type { Failure } from '../../domain/attempt/failure.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { failureExcerpt } from '../../domain/verification/checks/excerpt.ts';
import { normalizeFailure } from '../../domain/verification/checks/failure-signature.ts';
import { replaceFile } from '../../workspace/files.ts';
import { childEnvironment } from '../../workspace/process/environment.ts';
import type { DetachedStep, StepEnd } from '../../workspace/process/step.ts';
import { describeEnd, shell, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { digest } from '../../workspace/store/digest.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import type { Job, RunContext } from '../context.ts';
import { confine, explainFailure, sandboxPolicyOf } from '../sandbox/confine.ts';
import type { Slot } from '../worktrees/slot.ts';

/** Identifies an attempt, review or check, and names the folder for its logs. */
export interface ArtifactLocation {
  /** Unique across all runs. */
  owner: string;
  folder: string;
  taskId: string | null;
  env: Record<string, string>;
}

export function locationOf(run: RunContext, key: AttemptKey): ArtifactLocation {
  return {
    owner: `${key.runId}/${attemptName(key)}`,
    folder: run.layout.attempt(key),
    taskId: key.taskId,
    env: { RALPH_TASK_ID: key.taskId, RALPH_ATTEMPT: String(key.number) },
  };
}

export interface CommandFailure {
  /**
   * The only part that may be sent to the Temporal server, because it contains neither the command nor its
   * output.
   */
  failure: Failure;
  command: string;
  excerpt: string;
  log: string;
  /** What the sandbox kept from the command, if that may be the cause, and the setting that allows it. */
  sandboxHint?: string;
}

/** The file with the output of an attempt's last failure, which the task's next prompt quotes. */
export function feedbackFile(folder: string, taskId: string | null): string {
  return join(folder, `failure-${slug(taskId ?? 'project')}.txt`);
}

export function writeFeedback(
  { folder, taskId }: ArtifactLocation,
  { command, excerpt }: Pick<CommandFailure, 'command' | 'excerpt'>,
  heading = '',
): void {
  replaceFile(feedbackFile(folder, taskId), mask(`${heading && `${heading}\n\n`}$ ${command}\n${excerpt}\n`));
}

export function failureOf(
  location: ArtifactLocation,
  reason: string,
  command: string,
  log: string,
): CommandFailure {
  const excerpt = failureExcerpt(readEnds(log, 256 << 10).toString());

  const signature = digest(
    normalizeFailure(command, reason.replace(/ after .*/, ''), excerpt, location.taskId),
  );
  return { failure: { code: 'check', detail: reason, signature }, command, excerpt, log };
}

interface ProjectCommand {
  /** Names the command's log. */
  name: string;
  /** Tells apart the runs of one name. A run that has started is adopted, and one that has ended is not repeated. */
  id: string;
  label: string;
  command: string;
  /** What runs in place of `command`, which is then only shown. */
  script?: string;
  cwd: string;
  timeoutMs: number;
  /** Chooses the sandbox rules. Null runs one of ralph's own commands unconfined, so that it can change git's settings. */
  runner: 'check' | 'setup' | null;
  /** Called just before the command starts, with its environment. Returns more variables. */
  beforeStart?(env: NodeJS.ProcessEnv): Record<string, string>;
  /** Called when the command has ended, before a long log is shortened. */
  afterExit?(log: string): Promise<void>;
}

export function stepOf(slot: Slot, { name, id }: Pick<ProjectCommand, 'name' | 'id'>): DetachedStep {
  return slot.step(`${name}-${digest(id, 40)}`);
}

/** Runs one of the project's own commands, a check or a set-up, on the files that the worktree holds. */
export async function runCommand(
  { run, slot, signal }: Job,
  location: ArtifactLocation,
  { name, id, label, command, script, cwd, timeoutMs, runner, beforeStart, afterExit }: ProjectCommand,
): Promise<{ end: StepEnd; log: string; failed: CommandFailure | null }> {
  const log = join(location.folder, `${name}.log`);
  // CI=true keeps test runners out of their watch modes.
  const env = { CI: 'true', ...location.env, ...run.workSlot(slot.number).env };
  const end = await supervise(
    stepOf(slot, { name, id }),
    { argv: shell(script ?? command), cwd, stdout: log, env },
    {
      signal,
      timeoutMs,
      environmentError: slot.environmentError,
      confine(bare) {
        const confined = runner ? confine(sandboxPolicyOf({ run, slot }), runner, bare) : bare;
        return {
          ...confined,
          env: { ...confined.env, ...beforeStart?.(childEnvironment(cwd, confined.env)) },
        };
      },
      async beforeStart() {
        if (runner === 'check') await run.checkLimit.admit(slot, signal);
        await slot.worktree.prepareForProcess();
        slot.pristine = null;
        run.journal.append(`${location.owner}/${name}-${id}/start`, {
          event: 'step',
          taskId: location.taskId,
          label: oneLine(command),
          log: relative(run.checkout.root, log),
        });
      },
      beforeFinish: async () => afterExit?.(log),
    },
  ).finally(() => run.checkLimit.release(slot));
  if (succeeded(end)) return { end, log, failed: null };
  const output = readEnds(log, 64 << 10).toString();
  const sandboxHint = runner
    ? explainFailure(sandboxPolicyOf({ run, slot }), runner, command, output)
    : undefined;
  const hint = sandboxHint ? `, possibly because ${sandboxHint}` : '';
  const failed = failureOf(location, `${label} ${describeEnd(end)}${hint}`, command, log);
  return { end, log, failed: { ...failed, sandboxHint } };
}
