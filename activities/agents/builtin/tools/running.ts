import { mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import * as z from 'zod';
import { isAllowed, isYes, whyBlocked } from '../../../../domain/agent/conversation/command-policy.ts';
import { describeCopiedSecrets } from '../../../../domain/agent/conversation/events.ts';
import { oneLine, printable } from '../../../../domain/text.ts';
import { failureExcerpt } from '../../../../domain/verification/excerpt.ts';
import { childEnvironment } from '../../../../workspace/process/environment.ts';
import { DetachedStep } from '../../../../workspace/process/step.ts';
import { describeEnd, shell, succeeded, supervise } from '../../../../workspace/process/supervise.ts';
import { registerProjectSecrets } from '../../../../workspace/secrets/known.ts';
import { maskForModel } from '../../../../workspace/secrets/marks.ts';
import {
  recordCommandChanges,
  saveBaseline,
  whileCommandRuns,
} from '../../../../workspace/store/changes/commands.ts';
import { copiedSecrets } from '../../../../workspace/store/changes/copied-secrets.ts';
import { sha256 } from '../../../../workspace/store/digest.ts';
import { readEnds } from '../../../../workspace/store/run-files/logs.ts';
import { confine, explainFailure } from '../../../sandbox/confine.ts';
import { changesOfRequest, openRequestLog } from '../checkpoints.ts';
import { buildOf, checksOf } from '../checks.ts';
import { filesMatching } from './ripgrep.ts';
import { unmaskForCommand } from './secret-marks.ts';
import {
  limitOutput,
  OUTPUT_CHARACTERS,
  type ToolContext,
  ToolError,
  type ToolOutput,
  tool,
} from './tool.ts';

const INTERRUPTED =
  'The command was interrupted by a crash, and was not run again. It may have done some of its work; check its effects before you repeat it. Its output so far:';

type CommandResult = Required<Pick<ToolOutput, 'output' | 'failed'>>;

const stepName = ({ at, index }: ToolContext): string => `tool-${at}-${index}`;
const logOf = (ctx: ToolContext): string => join(ctx.spec.files.steps, `${stepName(ctx)}.log`);

/** Deletes a command's process record and log, once its result is in the transcript. */
export async function discardProcess(ctx: ToolContext): Promise<void> {
  await new DetachedStep(ctx.spec.files.steps, stepName(ctx)).discard();
  rmSync(logOf(ctx), { force: true });
}

/**
 * Runs a command, adopts it if it is already running, or reports that a crash interrupted it. A command is
 * never started twice.
 */
async function runOnce(
  ctx: ToolContext,
  command: string,
  cwd: string,
  env: Record<string, string>,
  nestedRepositories?: string[],
): Promise<CommandResult> {
  const { conversation, spec, call, index, signal } = ctx;
  const step = new DetachedStep(spec.files.steps, stepName(ctx));
  const log = logOf(ctx);
  const printed = (bytes: number): string =>
    maskForModel(printable(readEnds(log, bytes).toString())).trimEnd();
  if (call.begun && !step.adoptable) return { output: `${INTERRUPTED}\n${printed(2000)}`, failed: true };

  const end = await supervise(
    step,
    { argv: shell(command), cwd, stdout: log, env: { ...spec.env, ...env } },
    {
      signal,
      timeoutMs: conversation.timeLeft(spec.commandTimeoutMs),
      confine: (bare) => confine({ ...spec.bounds, nestedRepositories }, 'check', bare),
      async beforeStart() {
        mkdirSync(spec.bounds.scratch, { recursive: true, mode: 0o700 });
        conversation.add({ type: 'begun', call: index });
      },
    },
  );
  // The command may have written a new secret to an env file, and printed it.
  registerProjectSecrets(spec.bounds.checkout);
  const fullOutput = printed(128 << 10);
  const ends = printed(OUTPUT_CHARACTERS / 3);
  const shown = fullOutput.length <= ends.length || succeeded(end) ? ends : failureExcerpt(fullOutput);
  const hint = succeeded(end) ? undefined : explainFailure(spec.bounds, 'check', command, fullOutput);
  const ending = describeEnd(end) + (hint ? `, possibly because ${hint}` : '');
  return {
    output: `\`${oneLine(maskForModel(command))}\` ${ending}.\n${shown}`.trimEnd(),
    failed: !succeeded(end),
  };
}

/**
 * Runs a command. In the user's own folder, also records what it changes, so that this can be undone. `changed`
 * then says whether it changed a file that is not ignored.
 */
async function execute(
  ctx: ToolContext,
  command: string,
  isCheck: boolean,
): Promise<CommandResult & { changed?: boolean }> {
  const { spec, call, signal } = ctx;
  // CI=true keeps test runners out of watch mode.
  const run = (nested?: string[]) =>
    isCheck
      ? runOnce(ctx, command, spec.project, { CI: 'true' }, nested)
      : runOnce(ctx, command, spec.cwd, {}, nested);
  const log = openRequestLog(ctx.conversation);
  if (!log) return run();
  const inRepository = !!spec.changeLog?.repository;
  const nested = call.begun
    ? []
    : await saveBaseline(log, { hidden: realpathSync.native(spec.bounds.home), inRepository, isCheck });
  const isLive = !call.begun || new DetachedStep(spec.files.steps, stepName(ctx)).pid !== null;
  const result = await (isLive ? whileCommandRuns(log, () => run(nested)) : run(nested)).catch(
    async (error: unknown) => {
      // After a cancellation the command may still be running. `endConversation` or a retry records it.
      if (!signal.aborted) await recordCommandChanges(log);
      throw error;
    },
  );
  const changed = await recordCommandChanges(log);
  const copied = changed
    ? copiedSecrets(log, changesOfRequest(log, spec.id, ctx.conversation.transcript.entries))
    : [];
  const warning =
    copied.length > 0
      ? `\n[${describeCopiedSecrets(copied)} Remove them now: put placeholders in their place with edit_file, or delete the copy.]`
      : '';
  return { ...result, output: result.output + warning, changed };
}

/** A command that was started before the session was resumed with --dry-run must still be waited for. */
const isDryRun = ({ spec, call }: ToolContext): boolean => spec.dryRun && !call.begun;

const wouldRun = (command: string): string => `This is a dry run, so nothing is run. Otherwise: ${command}`;

/** Runs the project's checks. Returns undefined if it has none. */
export async function runChecks(ctx: ToolContext): Promise<ToolOutput | undefined> {
  const checks = await checksOf(ctx.spec);
  if (checks.length === 0) return undefined;
  const command = checks.length === 1 ? checks.join('') : checks.map((check) => `(${check}\n)`).join(' && ');
  if (isDryRun(ctx)) return { output: wouldRun(command) };
  return { ...(await execute(ctx, command, true)), effect: 'tested' };
}

export const run_test = tool("Runs the project's checks.", {}, async (_, ctx) => {
  const result = await runChecks(ctx);
  if (!result)
    throw new ToolError('This project has no known way to run tests. Add one, or use run_command.');
  return result;
});

export const run_build = tool('Builds the project.', {}, async (_, ctx) => {
  const command = await buildOf(ctx.spec);
  if (!command) throw new ToolError('This project has no known way to build. Use run_test or run_command.');
  return isDryRun(ctx) ? wouldRun(command) : execute(ctx, command, true);
});

/** Hashes the change times of the project's files, to detect in a run whether a command changed any. */
async function fingerprint(ctx: ToolContext): Promise<string> {
  const stamps = (await filesMatching(ctx)).map(
    (path) => `${path} ${statSync(join(ctx.area.cwd, path), { throwIfNoEntry: false })?.ctimeMs}`,
  );
  return sha256(stamps.join('\n'));
}

export const run_command = tool(
  'Runs a shell command in the project, with no input. Any process that it leaves running is stopped.',
  { command: z.string().min(1).max(100_000) },
  async ({ command: masked }, ctx) => {
    const { spec, call } = ctx;
    const command = call.begun ? masked : unmaskForCommand(ctx, masked);
    const blocked = whyBlocked(command, spec.blocked);
    if (blocked) throw new ToolError(`Refused: ${blocked}. Find another way, or say what a person must run.`);
    if (isDryRun(ctx)) return wouldRun(command);
    if (call.answer === undefined && !call.begun && spec.unasked && !isAllowed(command, spec.unasked))
      return { ask: { text: command, confirms: true } };
    if (call.answer !== undefined && !isYes(call.answer))
      throw new ToolError(
        `The user did not allow this command${/^(?:no?)?$/i.test(call.answer) ? '.' : `, and says: ${call.answer}\n`} Do not repeat it; find another way.`,
      );
    // A reviewer's changes are discarded, so they must not make its answer count as `declare_done`.
    if (spec.readOnly) return execute(ctx, command, false);
    const before = call.begun || spec.changeLog ? undefined : await fingerprint(ctx);
    const { changed, ...result } = await execute(ctx, command, false);
    return { ...result, effect: (changed ?? before !== (await fingerprint(ctx))) ? 'edited' : 'ran' };
  },
);

export const view_diff = tool(
  'Shows all changes since the last commit, and names the new files.',
  {},
  async (_, { spec, signal }) => {
    const git = async (...args: string[]): Promise<string> => {
      // Run git in the sandbox, because it executes any filter commands named in its configuration.
      const {
        argv: [file = '', ...rest],
        env,
      } = confine(spec.bounds, 'check', {
        argv: ['git', '--no-optional-locks', ...args],
        cwd: spec.root,
        stdout: '',
      });
      const options = {
        cwd: spec.root,
        env: childEnvironment(spec.root, env),
        extendEnv: false,
        cancelSignal: signal,
      };
      const { stdout, stderr, failed, isMaxBuffer } = await execa(file, rest, {
        ...options,
        reject: false,
        stdin: 'ignore',
        maxBuffer: 2 * OUTPUT_CHARACTERS,
        timeout: 60_000,
      });
      if (failed && !isMaxBuffer)
        throw new ToolError(
          `Git has no commit to compare with here (${oneLine(stderr)}). Read the files instead.`,
        );
      return stdout;
    };
    const added = await git('ls-files', '--others', '--exclude-standard');
    const diff = await git('diff', '--no-color', '--no-ext-diff', '--relative', 'HEAD', '--');
    const lines = [
      ...(added ? added.split('\n') : []).slice(0, 100).map((path) => `New file: ${path}`),
      ...maskForModel(diff).split('\n'),
    ];
    return (
      limitOutput(lines, () => 'There is more. Read the changed files themselves.') || 'Nothing has changed.'
    );
  },
);
