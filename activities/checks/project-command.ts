import { join } from 'node:path';
import { type AttemptKey, attemptName, type Refusal } from '../../domain/attempt/attempt.ts';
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

/** Where some work is recorded, and on whose behalf. */
export interface ArtifactLocation {
  /** Unique among runs. */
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
  /** Short, and free of commands and their output, so that it may travel through the server. */
  refusal: Refusal;
  command: string;
  excerpt: string;
  log: string;
}

/** Holds the last failure of an attempt, for the task's next prompt. */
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
  return { refusal: { reason, signature }, command, excerpt, log };
}

interface ProjectCommand {
  /** Names the step and its log. */
  name: string;
  label: string;
  command: string;
  cwd: string;
  /** What the worktree's files must be when it starts. */
  tree: string;
  timeoutMs: number;
  /** Null for one of ralph's own, which needs the right to change git's settings. */
  runner: 'check' | 'setup' | null;
  /** Called once they are. */
  beforeStart?(): void;
}

/** Runs one of the project's own commands, a check or a set-up, in the worktree. */
export async function runCommand(
  { run, slot, signal }: Job,
  location: ArtifactLocation,
  { name, label, command, cwd, tree, timeoutMs, runner, beforeStart }: ProjectCommand,
): Promise<{ end: StepEnd; log: string; failure: CommandFailure | null }> {
  // An attempt's checks may run on several bases.
  const { onto, base } = slot.claim;
  const log = join(location.folder, `${name}${onto && onto !== base ? `-on-${onto.slice(0, 7)}` : ''}.log`);
  const step = `${name}-${tree}`;
  const end = await supervise(
    slot.step(step),
    // CI keeps test runners out of their watch modes.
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
  if (succeeded(end)) return { end, log, failure: null };
  const walled =
    runner && run.spec.sandbox.tool && /Read-only file system|EROFS/.test(readEnds(log, 64 << 10).toString());
  const hint = walled ? ', and met the sandbox (see `ralph help sandbox`)' : '';
  return { end, log, failure: failureOf(location, `${label} ${describeEnd(end)}${hint}`, command, log) };
}
