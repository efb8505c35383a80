import { join } from 'node:path';
import { type AttemptKey, attemptName } from '../../domain/attempt/attempt.ts';
import type { Failure } from '../../domain/attempt/failure.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { failureExcerpt } from '../../domain/verification/excerpt.ts';
import { normalizeFailure } from '../../domain/verification/failure-signature.ts';
import { replaceFile } from '../../workspace/files.ts';
import type { StepEnd } from '../../workspace/process/step.ts';
import { describeEnd, shell, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { mask } from '../../workspace/sandbox/secrets.ts';
import { digest } from '../../workspace/store/digest.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import type { Job, RunContext } from '../context.ts';
import { confine, sandboxPolicyOf } from '../worktrees/sandbox.ts';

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
}

/** The file with the output of an attempt's last failure, which the task's next prompt quotes. */
export function feedbackFile(folder: string, taskId: string | null): string {
  return join(folder, `failure-${slug(taskId ?? 'project')}.txt`);
}

export function failureOf(
  location: ArtifactLocation,
  reason: string,
  command: string,
  log: string,
): CommandFailure {
  const excerpt = failureExcerpt(readEnds(log, 256 << 10).toString());
  replaceFile(feedbackFile(location.folder, location.taskId), mask(`$ ${command}\n${excerpt}\n`));
  const signature = digest(
    normalizeFailure(command, reason.replace(/ after .*/, ''), excerpt, location.taskId),
  );
  return { failure: { code: 'check', detail: reason, signature }, command, excerpt, log };
}

interface ProjectCommand {
  /** Names the step and its log. */
  name: string;
  label: string;
  command: string;
  cwd: string;
  /** The tree that the worktree must hold when the command starts. */
  tree: string;
  timeoutMs: number;
  /** Chooses the sandbox rules. Null runs one of ralph's own commands unconfined, so that it can change git's settings. */
  runner: 'check' | 'setup' | null;
  /** Called after the tree is in place, just before the command starts. */
  beforeStart?(): void;
}

/** Runs one of the project's own commands, a check or a set-up, in the worktree. */
export async function runCommand(
  { run, slot, signal }: Job,
  location: ArtifactLocation,
  { name, label, command, cwd, tree, timeoutMs, runner, beforeStart }: ProjectCommand,
): Promise<{ end: StepEnd; log: string; failed: CommandFailure | null }> {
  // The merge queue may run an attempt's checks on several bases, so each base gets its own log.
  const { onto, base } = slot.claim;
  const log = join(location.folder, `${name}${onto && onto !== base ? `-on-${onto.slice(0, 7)}` : ''}.log`);
  const step = `${name}-${tree}`;
  const end = await supervise(
    slot.step(step),
    // CI=true keeps test runners out of their watch modes.
    { argv: shell(command), cwd, stdout: log, env: { CI: 'true', ...location.env, ...slot.env } },
    {
      signal,
      timeoutMs,
      environmentError: slot.environmentError,
      confine: (bare) => (runner ? confine(sandboxPolicyOf({ run, slot }), runner, bare) : bare),
      async beforeStart() {
        if (runner === 'check') await run.checkLimit.admit(slot, signal);
        await slot.restore(tree);
        slot.pristine = null;
        beforeStart?.();
        run.journal.append(`${location.owner}/${step}/start`, {
          event: 'step',
          taskId: location.taskId,
          label: oneLine(command),
        });
      },
    },
  ).finally(() => run.checkLimit.release(slot));
  if (succeeded(end)) return { end, log, failed: null };
  const hitSandbox =
    runner && run.spec.sandbox.tool && /Read-only file system|EROFS/.test(readEnds(log, 64 << 10).toString());
  const hint = hitSandbox ? ', possibly because of the sandbox (see `ralph help sandbox`)' : '';
  return { end, log, failed: failureOf(location, `${label} ${describeEnd(end)}${hint}`, command, log) };
}
