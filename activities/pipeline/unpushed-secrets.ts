import { parseChanges, RAW_DIFF_OPTIONS } from '../../workspace/git/changes.ts';
import { changesWithSecrets } from '../../workspace/secrets/changes.ts';
import { describePlace, describeSecret, secretsInContents } from '../../workspace/secrets/contents.ts';
import type { RunContext } from '../context.ts';
import type { BranchRange } from '../contract.ts';
import { fixtureMatcher } from '../gates/secrets.ts';

/**
 * Describes the first secret in the commits of a branch that the remote does not have yet. A branch can include commits
 * that passed no gate, such as the user's own, and a push also publishes a secret that a later commit removed.
 */
export async function findUnpushedSecret(
  run: RunContext,
  remote: string,
  { base, head }: BranchRange,
): Promise<string | undefined> {
  const { git } = run;
  const listed = await git.run(['rev-list', head, '--not', base, `--remotes=${remote}`]);
  if (!listed) return undefined;
  const input = `${listed}\n`;
  const messages = await git.list(
    ['log', '--stdin', '--no-walk', '--no-show-signature', '-z', '--format=%h %B'],
    { input },
  );
  for (const message of messages) {
    const [secret] = secretsInContents(Buffer.from(message));
    if (secret) return `The message of commit ${message.split(' ')[0]} holds ${describeSecret(secret)}`;
  }
  const fields = await git.list(
    ['diff-tree', '--stdin', '-r', '--root', '--no-commit-id', ...RAW_DIFF_OPTIONS],
    { input },
  );
  // Treat each file as new, because an earlier version with the same secret may be unpushed too.
  const changes = parseChanges(fields).map((change) => ({ ...change, before: { mode: '000000', blob: '' } }));
  const [{ change, secrets: [secret] = [] } = {}] = await changesWithSecrets(
    git,
    base,
    changes,
    fixtureMatcher(run),
  );
  if (!change || !secret) return undefined;
  const commits = await git.run([
    'log',
    '--no-show-signature',
    '--format=%h',
    `--find-object=${change.after.blob}`,
    head,
    `^${base}`,
  ]);
  return `In commit ${commits.split('\n').at(-1)}, ${describePlace(change.path, secret)}`;
}
