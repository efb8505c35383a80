// Runs a tool's command as a detached step in the sandbox, and records what it changes.
import { mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { FileDiff } from '../../../../../domain/agent/conversation/entries.ts';
import { describeCopiedSecrets } from '../../../../../domain/agent/conversation/events.ts';
import { oneLine, printable } from '../../../../../domain/text.ts';
import { failureExcerpt } from '../../../../../domain/verification/checks/excerpt.ts';
import { childEnvironment } from '../../../../../workspace/process/environment.ts';
import { DetachedStep, type StepEnd } from '../../../../../workspace/process/step.ts';
import { describeEnd, shell, succeeded, supervise } from '../../../../../workspace/process/supervise.ts';
import { registerProjectSecrets } from '../../../../../workspace/secrets/known.ts';
import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import {
  recordCommandChanges,
  saveBaseline,
  whileCommandRuns,
} from '../../../../../workspace/store/changes/commands.ts';
import { copiedSecrets } from '../../../../../workspace/store/changes/copied-secrets.ts';
import { sha256 } from '../../../../../workspace/store/digest.ts';
import { readEnds } from '../../../../../workspace/store/run-files/logs.ts';
import { confineApprovedGit, type GitAccess } from '../../../../sandbox/approved-git.ts';
import { confine, explainFailure } from '../../../../sandbox/confine.ts';
import { changesOfRequest, openRequestLog } from '../../checkpoints.ts';
import { diffsOfChanges } from '../../diffs.ts';
import { filesMatching } from '../search/ripgrep.ts';
import { OUTPUT_CHARACTERS, type ToolContext } from '../tool.ts';

const INTERRUPTED =
  'The command was interrupted by a crash, and was not run again. It may have done some of its work; check its effects before you repeat it. Its output so far:';
const GIT_IS_READ_ONLY = /\.git\/[^\n]*(?:Read-only file system|Operation not permitted)/;
const GIT_HINT =
  'the sandbox keeps .git read-only. Only a git command that the user confirms can write to it, or `git add` and `git commit` if they are in `allowed_commands` under [agent]. No command can change its hooks or settings';
const MAX_DIFFS = 5;

export interface ToolCommand {
  command: string;
  /** Set if the user has approved that the command writes to the repository. */
  git?: GitAccess;
  /** The command is the project's checks or its build. */
  isCheck: boolean;
  /** The command runs before the call itself, as a step of its own. Unlike the call, it can be repeated. */
  isPreparation?: boolean;
  /** Called just before the command starts, with its environment. Returns more variables. */
  beforeStart?(env: NodeJS.ProcessEnv): Record<string, string>;
}

export interface CommandResult {
  output: string;
  failed: boolean;
  /** Undefined if a crash interrupted the command. */
  end?: StepEnd;
  /** Whether the command changed a file that is not ignored. Known only in the user's own folder. */
  changed?: boolean;
  diffs?: FileDiff[];
}

const stepName = ({ at, index }: ToolContext, isPreparation?: boolean): string =>
  `tool-${at}-${index}${isPreparation ? '-before' : ''}`;
const stepOf = (ctx: ToolContext, isPreparation?: boolean): DetachedStep =>
  new DetachedStep(ctx.spec.files.steps, stepName(ctx, isPreparation));
export const logOf = (ctx: ToolContext, isPreparation?: boolean): string =>
  join(ctx.spec.files.steps, `${stepName(ctx, isPreparation)}.log`);

/** Deletes a command's process record and log, once its result is in the transcript. */
export async function discardProcess(ctx: ToolContext, isPreparation?: boolean): Promise<void> {
  await stepOf(ctx, isPreparation).discard();
  rmSync(logOf(ctx, isPreparation), { force: true });
}

/**
 * Runs a command, adopts it if it is already running, or reports that a crash interrupted it. A call's command is
 * never started twice.
 */
async function runOnce(
  ctx: ToolContext,
  { command, isCheck, isPreparation, git, beforeStart }: ToolCommand,
  nestedRepositories?: string[],
): Promise<CommandResult> {
  const { conversation, spec, call, index, signal } = ctx;
  const step = stepOf(ctx, isPreparation);
  const log = logOf(ctx, isPreparation);
  const printed = (bytes: number): string =>
    maskForModel(printable(readEnds(log, bytes).toString())).trimEnd();
  if (call.begun && !step.adoptable) return { output: `${INTERRUPTED}\n${printed(2000)}`, failed: true };

  const cwd = isCheck ? spec.project : spec.cwd;
  const end = await supervise(
    step,
    // CI=true keeps test runners out of watch mode.
    { argv: shell(command), cwd, stdout: log, env: { ...spec.env, ...(isCheck && { CI: 'true' }) } },
    {
      signal,
      timeoutMs: conversation.timeLeft(spec.commandTimeoutMs),
      confine(bare) {
        const policy = { ...spec.bounds, nestedRepositories };
        const confined = git
          ? confineApprovedGit(policy, git, join(spec.files.steps, 'git-hooks'), bare)
          : confine(policy, 'check', bare);
        return {
          ...confined,
          env: { ...confined.env, ...beforeStart?.(childEnvironment(cwd, confined.env)) },
        };
      },
      async beforeStart() {
        mkdirSync(spec.bounds.scratch, { recursive: true, mode: 0o700 });
        if (!isPreparation) conversation.add({ type: 'begun', call: index });
      },
    },
  );
  // A mount cannot protect a missing file, and this one would lead git to other hooks and settings.
  if (git) rmSync(join(git.dirs[0], 'commondir'), { force: true, recursive: true });
  // The command may have written a new secret to an env file, and printed it.
  registerProjectSecrets(spec.bounds.checkout);
  const fullOutput = printed(128 << 10);
  const ends = printed(OUTPUT_CHARACTERS / 3);
  const shown = fullOutput.length <= ends.length || succeeded(end) ? ends : failureExcerpt(fullOutput);
  const hint = succeeded(end) ? undefined : whyFailed(ctx, command, fullOutput);
  const ending = describeEnd(end) + (hint ? `, possibly because ${hint}` : '');
  return {
    output: `\`${oneLine(maskForModel(command))}\` ${ending}.\n${shown}`.trimEnd(),
    failed: !succeeded(end),
    end,
  };
}

function whyFailed({ spec }: ToolContext, command: string, output: string): string | undefined {
  return spec.attended && spec.bounds.sandbox.tool && GIT_IS_READ_ONLY.test(output)
    ? GIT_HINT
    : explainFailure(spec.bounds, 'check', command, output);
}

/** Runs a command. In the user's own folder, also records what it changes, so that this can be undone. */
export async function execute(ctx: ToolContext, given: ToolCommand): Promise<CommandResult> {
  const { spec, call, signal, conversation } = ctx;
  const { isCheck, isPreparation } = given;
  const log = openRequestLog(conversation);
  if (!log) return runOnce(ctx, given);
  const changesSoFar = () => changesOfRequest(log, spec.id, conversation.transcript.entries);
  const earlier = changesSoFar().length;
  const step = stepOf(ctx, isPreparation);
  const hasBegun = isPreparation ? step.adoptable : !!call.begun;
  const inRepository = !!spec.changeLog?.repository;
  const nested = hasBegun
    ? []
    : await saveBaseline(log, { hidden: realpathSync.native(spec.bounds.home), inRepository, isCheck });
  const run = () => runOnce(ctx, given, nested);
  const result = await (!hasBegun || step.pid !== null ? whileCommandRuns(log, run) : run()).catch(
    async (error: unknown) => {
      // After a cancellation the command may still be running. `endConversation` or a retry records it.
      if (!signal.aborted) await recordCommandChanges(log);
      throw error;
    },
  );
  const changed = await recordCommandChanges(log);
  if (!changed) return { ...result, changed };
  const changes = changesSoFar();
  const copied = copiedSecrets(log, changes);
  const warning =
    copied.length > 0
      ? `\n[${describeCopiedSecrets(copied)} Remove them now: put placeholders in their place with edit_file, or delete the copy.]`
      : '';
  const own = changes.slice(earlier).filter(({ path }) => path !== '.git');
  return { ...result, output: result.output + warning, changed, diffs: diffsOfChanges(log, own, MAX_DIFFS) };
}

/** Hashes the change times of the files that git does not ignore, to detect whether any has changed. */
export async function fingerprint(ctx: ToolContext): Promise<string> {
  const stamps = (await filesMatching(ctx)).map(
    (path) => `${path} ${statSync(join(ctx.area.cwd, path), { throwIfNoEntry: false })?.ctimeMs}`,
  );
  return sha256(stamps.join('\n'));
}

/** A command that was started before the session was resumed with --dry-run must still be waited for. */
export const isDryRun = ({ spec, call }: ToolContext): boolean => spec.dryRun && !call.begun;

export const wouldRun = (command: string): string =>
  `This is a dry run, so nothing is run. Otherwise: ${command}`;
