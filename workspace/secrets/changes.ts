// Finds secrets in changes that are already stored in git, before they are pushed.
import type { Change } from '../git/changes.ts';
import type { Git } from '../git/git.ts';
import { newSecrets, type PlacedSecret, secretsInContents } from './contents.ts';

const BLOBS_PER_CALL = 200;

export interface ChangeWithSecrets {
  change: Change;
  bytes: Buffer;
  secrets: PlacedSecret[];
}

async function* withContents(git: Git, changes: readonly Change[]): AsyncGenerator<[Change, Buffer]> {
  for (let first = 0; first < changes.length; first += BLOBS_PER_CALL) {
    const some = changes.slice(first, first + BLOBS_PER_CALL);
    const input = some.map(({ after }) => `${after.blob}\n`).join('');
    const output = await git.bytes(['cat-file', '--batch=%(objectsize)'], { input });
    let at = 0;
    for (const change of some) {
      const start = output.indexOf('\n', at) + 1;
      const end = start + Number(output.toString('latin1', at, start));
      yield [change, output.subarray(start, end)];
      at = end + 1;
    }
  }
}

/** Returns the changes that add a secret which `base` does not contain. */
export async function changesWithSecrets(
  git: Git,
  base: string,
  changes: readonly Change[],
  isFixture: (path: string) => boolean,
): Promise<ChangeWithSecrets[]> {
  const found: ChangeWithSecrets[] = [];
  const files = changes.filter(({ kind, repository }) => kind !== 'deleted' && !repository);
  for await (const [change, bytes] of withContents(git, files)) {
    const secrets = await newSecrets(
      git,
      base,
      secretsInContents(bytes, isFixture(change.path)),
      change.before,
    );
    if (secrets.length > 0) found.push({ change, bytes, secrets });
  }
  return found;
}
