import { execa } from 'execa';
import * as z from 'zod';
import {
  isAllowed,
  isAllowedToCommit,
  isYes,
  onlyReadsOrCommits,
  whyBlocked,
  writesToGit,
} from '../../../../../domain/agent/conversation/command-policy.ts';
import { oneLine } from '../../../../../domain/text.ts';
import { Git } from '../../../../../workspace/git/git.ts';
import { childEnvironment } from '../../../../../workspace/process/environment.ts';
import { maskForModel } from '../../../../../workspace/secrets/marks.ts';
import { type GitAccess, readGitAccess } from '../../../../sandbox/approved-git.ts';
import { confine } from '../../../../sandbox/confine.ts';
import { unmaskForCommand } from '../secret-marks.ts';
import { limitOutput, OUTPUT_CHARACTERS, type ToolContext, ToolError, tool } from '../tool.ts';
import { recordBaseline } from './checking.ts';
import { execute, fingerprint, isDryRun, wouldRun } from './execute.ts';

const UNSIGNED =
  'The sandbox hides your signing key, so the agent cannot sign commits. Sign one with `git commit --amend --no-edit -S`.';

/** What a command that may write to the repository needs, and what the user must be told about it. */
async function gitAccess(
  { spec }: ToolContext,
  command: string,
): Promise<{ access: GitAccess; notice?: string }> {
  const git = new Git(spec.bounds.checkout);
  const losesSignature =
    spec.bounds.sandbox.tool &&
    /\bcommit\b/.test(command) &&
    (await git.ask(['config', '--bool', 'commit.gpgSign'])) === 'true';
  return { access: await readGitAccess(git), ...(losesSignature && { notice: UNSIGNED }) };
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
    const writesGit = !!spec.changeLog?.repository && writesToGit(command);
    const mayCommit = writesGit && isAllowedToCommit(command, spec.allowed ?? []);
    const isUnasked = !spec.unasked || mayCommit || isAllowed(command, spec.unasked);
    if (call.answer === undefined && !call.begun && !isUnasked)
      return { ask: { text: command, confirms: true, ...(writesGit && { writesGit }) } };
    if (call.answer !== undefined && !isYes(call.answer))
      throw new ToolError(
        `The user did not allow this command${/^(?:no?)?$/i.test(call.answer) ? '.' : `, and says: ${call.answer}\n`} Do not repeat it; find another way.`,
      );
    // A reviewer's changes are discarded, so they must not make its answer count as `declare_done`.
    if (spec.readOnly) return execute(ctx, { command, isCheck: false });
    if (!onlyReadsOrCommits(command)) await recordBaseline(ctx);
    const isConfirmed = call.answer !== undefined && call.question?.writesGit;
    const git = mayCommit || isConfirmed ? await gitAccess(ctx, command) : undefined;
    const before = call.begun || spec.changeLog ? undefined : await fingerprint(ctx);
    const { changed, ...result } = await execute(ctx, {
      command,
      isCheck: false,
      git: git?.access,
    });
    // A commit alone changes no file, so there is nothing to check.
    const edited = result.diffs?.length !== 0 && (changed ?? before !== (await fingerprint(ctx)));
    return { ...result, ranCommand: true, notice: git?.notice, effect: edited ? 'edited' : 'ran' };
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
