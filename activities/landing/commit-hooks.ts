import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Failure, failure } from '../../domain/attempt/failure.ts';
import { UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import type { FailedCommand } from '../../domain/verification/checks/environment-fault.ts';
import { failureExcerpt, failureLines } from '../../domain/verification/checks/excerpt.ts';
import type { ConfigEntry } from '../../workspace/git/config.ts';
import { COMMIT_HOOKS, Git } from '../../workspace/git/git.ts';
import { configuredHooks, hooksIn, hooksPathIn, settingsWithoutHook } from '../../workspace/git/hooks.ts';
import { describeEnd, succeeded, supervise } from '../../workspace/process/supervise.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { digest } from '../../workspace/store/digest.ts';
import { readEnds } from '../../workspace/store/run-files/logs.ts';
import { faultOfCommand } from '../checks/faults/environment.ts';
import type { Job } from '../context.ts';
import { confine, explainFailure, sandboxPolicyOf } from '../sandbox/confine.ts';
import type { Slot } from '../worktrees/slot.ts';
import type { CommitMessage } from './message.ts';

/** A commit as the hooks left it. It is not yet in the user's repository. */
export interface DraftCommit {
  tree: string;
  message: string;
  /** Sets the commit's dates, so that an unsigned commit gets the id that the post-commit hook saw. */
  env: Record<string, string>;
}

/** The staged work that the hooks are to see. */
interface StagedCommit {
  base: string;
  tree: string;
  log: string;
  /** The task whose work this is. */
  taskId?: string | null;
  /** No commit is made, so the post-commit hook does not run. */
  trial?: boolean;
}

export interface HookRefusal extends FailedCommand {
  /** How git ended, as a phrase that follows its name. */
  ended: string;
  /** The files were accepted, and the message was not. */
  ofMessage: boolean;
}

type HookResult = { draft: DraftCommit } | { refusal: HookRefusal } | { failure: Failure };

const MESSAGE_PROMPT_HOOK = 'prepare-commit-msg';

/** If `core.hooksPath` names an ignored folder that the worktree does not have, the user's checkout's is used. */
function hooksFolder({ run, slot: { worktree } }: Job, config: readonly ConfigEntry[]): string {
  const inWorktree = hooksPathIn(config, worktree.dir);
  if (inWorktree && existsSync(inWorktree)) return inWorktree;
  return hooksPathIn(config, run.checkout.root) ?? join(worktree.gitDir ?? '', '../../hooks');
}

export function hasCommitHooks(job: Job, config: readonly ConfigEntry[], names = COMMIT_HOOKS): boolean {
  return hooksIn(hooksFolder(job, config), names).length + configuredHooks(config, names).length > 0;
}

/**
 * Git signs a commit after its hooks have accepted it, and before it runs the post-commit hook. So a signing
 * program that fails ends a trial at the right moment. It leaves a file, to show that git came that far.
 */
function failingSigner({ scratch }: Slot): { settings: string[]; wasReached(): boolean } {
  const program = join(scratch, 'end-trial-commit');
  mkdirSync(scratch, { recursive: true });
  rmSync(`${program}.reached`, { force: true });
  writeFileSync(program, '#!/bin/sh\n: > "$0.reached"\nexit 1\n', { mode: 0o755 });
  return {
    settings: ['gpg.format=openpgp', `gpg.program=${program}`],
    wasReached: () => existsSync(`${program}.reached`),
  };
}

/**
 * Runs the user's commit hooks on the staged work. Hooks often read the branch's name, so they see the branch
 * that gets the work. If they forbid commits to that one, they see the run's branch, where the commit is made.
 */
async function runCommitHooks(
  job: Job,
  config: readonly ConfigEntry[],
  commit: StagedCommit,
  message: string,
): Promise<HookResult> {
  const { run, slot } = job;
  if (!hasCommitHooks(job, config)) return { draft: { tree: commit.tree, message, env: {} } };
  const commitOn = (branch: string): Promise<HookResult> =>
    commitWithoutPrompt(job, config, () =>
      commitWithHooks(job, config, commit, message, branch).finally(() =>
        slot.worktree.privateRepository.resetBranch(branch),
      ),
    );
  const { deliver, startBranch, branch } = run.spec;
  if (!deliver || startBranch === null || run.hooksForbidStartBranch) return commitOn(branch);

  const result = await commitOn(startBranch);
  if (!('refusal' in result) || !mayForbidBranch(result.refusal, startBranch)) return result;
  const again = await commitOn(branch);
  if ('refusal' in again && !again.refusal.ofMessage)
    return again.refusal.excerpt.includes(branch) ? result : again;
  run.hooksForbidStartBranch = true;
  return again;
}

function mayForbidBranch({ excerpt, timedOut, ofMessage }: HookRefusal, branch: string): boolean {
  const words = excerpt.split(/[\s'"`,:;!()]+|\.(?!\w)/);
  return !timedOut && !ofMessage && (words.includes(branch) || /\bbranch/i.test(excerpt));
}

/**
 * Commits, and retries without the prepare-commit-msg hook if that needs a terminal. Such a hook, like
 * Commitizen's, asks a person for the message, which ralph already has.
 */
async function commitWithoutPrompt(
  job: Job,
  config: readonly ConfigEntry[],
  commit: () => Promise<HookResult>,
): Promise<HookResult> {
  const { run } = job;
  if (run.skipsMessagePrompt) return commit();
  const result = await commit();
  const mayHavePrompted =
    'refusal' in result &&
    result.refusal.ofMessage &&
    hasCommitHooks(job, config, [MESSAGE_PROMPT_HOOK]) &&
    faultOfCommand(job, result.refusal, '')?.kind === 'terminal';
  if (!mayHavePrompted) return result;
  run.skipsMessagePrompt = true;
  const message = `ralph skips your ${MESSAGE_PROMPT_HOOK} hook, because it needs a terminal. Your other hooks run.`;
  run.journal.append('message-prompt', { event: 'notice', message });
  return commit();
}

/** The git settings that choose the hooks. */
function hookSettings(job: Job, config: readonly ConfigEntry[]): string[] {
  const folder = hooksFolder(job, config);
  return job.run.skipsMessagePrompt
    ? settingsWithoutHook(MESSAGE_PROMPT_HOOK, folder, join(job.slot.scratch, 'hooks'))
    : [`core.hooksPath=${folder}`];
}

/** The hooks may run an agent's code, so `git commit` runs confined like a check, in the private repository. */
async function commitWithHooks(
  job: Job,
  config: readonly ConfigEntry[],
  { base, tree: staged, log, trial, taskId = null }: StagedCommit,
  text: string,
  branch: string,
): Promise<HookResult> {
  const { run, slot, signal } = job;
  const { worktree } = slot;
  const draft = { tree: staged, message: text, env: {} };

  const git = new Git(worktree.dir, worktree.config, [`--git-dir=${worktree.privateRepository.gitDir}`]);
  // A title may begin with "#", which git's default clean-up would remove as a comment.
  const commit = ['commit', '--quiet', '--allow-empty', '--cleanup=whitespace', '-m', draft.message];
  const signer = trial ? failingSigner(slot) : undefined;
  const argv = new Git(worktree.dir, worktree.config)
    .withHooks([...hookSettings(job, config), ...(signer?.settings ?? [])])
    .argv(signer ? [...commit, '--gpg-sign'] : commit);
  const policy = sandboxPolicyOf(job);
  // Git writes this file after the pre-commit hook has passed.
  const messageFile = join(worktree.privateRepository.gitDir, 'COMMIT_EDITMSG');
  await slot.step('commit').discard();
  for (const file of [messageFile, log]) rmSync(file, { force: true });
  const end = await supervise(
    slot.step('commit'),
    { argv, cwd: worktree.dir, stdout: log },
    {
      signal,
      timeoutMs: run.spec.timeoutsMs.check,
      environmentError: slot.environmentError,
      beforeStart: async () => {
        await worktree.prepareForProcess();
        worktree.privateRepository.attachHead(branch, base);
        const event = { event: 'step', taskId, label: 'your commit hooks' } as const;
        run.journal.append(`commit-hooks/${digest(`${log} ${staged} ${branch} ${text}`)}`, event);
      },
      confine: (bare) => confine(policy, 'check', bare),
    },
  );
  if (signer?.wasReached()) return { draft };
  if (!succeeded(end)) {
    const output = readEnds(log, 64 << 10).toString();
    const sandboxHint = explainFailure(policy, 'check', '', output);
    const refusal = {
      command: '',
      excerpt: mask(failureExcerpt(output, 1500)).replaceAll(`${worktree.dir}/`, ''),
      timedOut: end.how === 'timeout',
      sandboxHint,
      ended: describeEnd(end) + (sandboxHint ? `, possibly because ${sandboxHint}` : ''),
      ofMessage: existsSync(messageFile),
    };
    return { refusal };
  }

  const format = '--format=%T%x00%P%x00%ad%x00%cd%x00%B';
  const made = await git.run(['log', '-1', '--no-show-signature', '--date=raw', format, 'HEAD', '--']);
  const [tree = '', parents, authored = '', committed = '', message = ''] = made.split('\0');
  if (parents !== base) return { failure: failure('commit', 'a commit hook made commits of its own') };
  const env = { GIT_AUTHOR_DATE: authored, GIT_COMMITTER_DATE: committed };
  if (tree === draft.tree) return { draft: { tree, message, env } };

  // The hooks' changes are staged again from the files, which also stores them in the user's LFS store.
  const changed = (filter: string): Promise<Buffer> =>
    git.bytes(['diff-tree', '-r', '-z', '--name-only', `--diff-filter=${filter}`, draft.tree, tree]);
  await worktree.git.run(['update-index', '--force-remove', '-z', '--stdin'], { input: await changed('D') });
  await worktree.git.run(['update-index', '--add', '--remove', '-z', '--stdin'], {
    input: await changed('d'),
  });
  return { draft: { tree: await worktree.git.run(['write-tree']), message, env } };
}

/** Runs the hooks, and tries other subjects for as long as only the message is refused. */
export async function runHooksAndReword(
  job: Job,
  config: readonly ConfigEntry[],
  commit: StagedCommit,
  message: CommitMessage,
): Promise<HookResult> {
  for (;;) {
    const result = await runCommitHooks(job, config, commit, message.text);
    if (!('refusal' in result)) message.remember();
    if (!('refusal' in result) || !result.refusal.ofMessage || result.refusal.timedOut) return result;
    if (!message.reword(result.refusal.excerpt)) return result;
  }
}

/** lint-staged prints such a line for each of its steps. */
const PROGRESS_LINE = /^\[(?:STARTED|COMPLETED|FAILED|SKIPPED|SUCCESS|TITLE)\] .*$/gm;

/** What a hook objects to, on one line. */
export function quoteOf({ excerpt }: HookRefusal): string {
  return oneLine(failureLines(excerpt.replace(PROGRESS_LINE, '').trim() || excerpt).join(' '), 300);
}

export function subjectError({ subject }: CommitMessage, { excerpt }: HookRefusal): UserError {
  return new UserError(
    `Your commit-msg hook refuses every subject that ralph has tried, last "${subject}": ${oneLine(excerpt, 600)}`,
    'Set `commit_template` under [defaults] in .ralph.toml, such as "APP-1: {title}" or "{type}(app): {title}". Then run `ralph run`.',
  );
}
