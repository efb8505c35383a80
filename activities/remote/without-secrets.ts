import { changesBetween, type TreeEntry, treeWith } from '../../workspace/git/changes.ts';
import { looseCommit } from '../../workspace/git/merge.ts';
import { changesWithSecrets } from '../../workspace/secrets/changes.ts';
import { isKeyFile, secretsInContents } from '../../workspace/secrets/contents.ts';
import { maskBytes } from '../../workspace/secrets/mask.ts';
import type { RunContext } from '../context.ts';
import { fixtureMatcher } from '../gates/secrets.ts';

/**
 * The form of unlanded work that may leave this host: `commit` itself, or a copy in which each secret that the gate
 * would refuse is masked. A file that cannot be masked, such as a key file, keeps its state in `base`.
 */
export async function withoutSecrets(run: RunContext, base: string, commit: string): Promise<string> {
  const { git } = run;
  const isFixture = fixtureMatcher(run);
  const changes = await changesBetween(git, base, commit);
  const entries = new Map<string, TreeEntry>();
  for (const { change, bytes } of await changesWithSecrets(git, base, changes, isFixture)) {
    const masked = maskBytes(bytes);
    const isClean = !masked.includes(0) && secretsInContents(masked).length === 0;
    const blob = isClean && (await git.run(['hash-object', '-w', '--stdin'], { input: masked }));
    entries.set(change.path, blob ? { mode: change.after.mode, blob } : change.before);
  }
  for (const { path, kind, before } of changes) {
    const isRefused =
      (isKeyFile(path) && !isFixture(path)) ||
      secretsInContents(Buffer.from(path), isFixture(path)).length > 0;
    if (kind === 'added' && isRefused) entries.set(path, before);
  }
  if (entries.size === 0) return commit;
  return looseCommit(git, await treeWith(git, commit, entries), base, 'Unlanded work, without its secrets');
}
