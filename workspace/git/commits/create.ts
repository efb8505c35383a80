import { UserError } from '../../../domain/errors.ts';
import { oneLine } from '../../../domain/text.ts';
import { mask } from '../../secrets/mask.ts';
import { fullDisk } from '../../store/disk.ts';
import { type ConfigEntry, configValue } from '../config.ts';
import type { Git, GitOptions } from '../git.ts';
import { launch } from '../launcher/launcher.ts';

/** Long enough to type a passphrase or touch a key. A prompt that nobody answers must not hold up the run. */
const SIGNING_TIMEOUT_MS = 60_000;

const signsCommits = (config: readonly ConfigEntry[]): boolean =>
  /^(?:true|yes|on|[1-9]\d*)$/i.test(configValue(config, 'commit.gpgsign') ?? '');

/** Older versions of git drop what gpg says when it fails, so this calls gpg as git does and returns its words. */
async function askGpg(git: Git, config: readonly ConfigEntry[], timeoutMs: number): Promise<string> {
  if ((configValue(config, 'gpg.format') ?? 'openpgp') !== 'openpgp') return '';
  const program = configValue(config, 'gpg.openpgp.program') ?? configValue(config, 'gpg.program') ?? 'gpg';
  const key =
    configValue(config, 'user.signingkey') ??
    (await git.run(['var', 'GIT_COMMITTER_IDENT'])).replace(/>.*/, '>');
  return (
    await launch([program, '--status-fd=2', '-bsau', key], { cwd: git.cwd, timeoutMs })
  ).stderr.toString();
}

interface CommitDraft {
  tree: string;
  parent: string | null;
  /** The second parent of a merge commit. */
  merged?: string;
  message: string;
}

/** Makes a commit, signed if `git commit` would sign it. Runs no hook, and moves no ref. No agent can fix a failure. */
export async function createCommit(
  git: Git,
  config: readonly ConfigEntry[],
  { tree, parent, merged, message }: CommitDraft,
  options: Pick<GitOptions, 'env' | 'timeoutMs'> = {},
): Promise<string> {
  const timeoutMs = Math.min(options.timeoutMs ?? SIGNING_TIMEOUT_MS, SIGNING_TIMEOUT_MS);
  // `git commit-tree` does not read commit.gpgSign itself.
  const flags = [
    ...[parent, merged].flatMap((one) => (one ? ['-p', one] : [])),
    ...(signsCommits(config) ? ['-S'] : []),
  ];
  const made = await git.attempt(['commit-tree', ...flags, tree], {
    input: message,
    env: options.env,
    timeoutMs,
  });
  if (made.ok) return made.stdout.toString().trim();

  const full = fullDisk([git.cwd]);
  if (full) throw full;
  const hasNoCause = /^[^\n]*\bgpg\b[^\n]*$/.test(made.stderr);
  const output = `${made.stderr}\n${hasNoCause ? await askGpg(git, config, timeoutMs) : ''}`;
  throw new UserError(
    `git cannot make or sign a commit: ${oneLine(mask(output.replace(/^\[GNUPG:\].*$/gm, '')), 400)}`,
    'Unlock your signing key, or make `git commit` work without a prompt in another way. Then run `ralph run`.',
  );
}

/** Signs a commit that lands nowhere, if the user signs commits. Returns whether they do. */
export async function requireSigning(
  git: Git,
  config: readonly ConfigEntry[],
  timeoutMs: number,
): Promise<boolean> {
  if (!signsCommits(config)) return false;
  const tree = await git.run(['mktree'], { input: '' });
  await createCommit(git, config, { tree, parent: null, message: 'A trial commit\n' }, { timeoutMs });
  return true;
}
