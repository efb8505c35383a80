// Agents, checks and hooks get the decrypted files of a worktree, but not the key, which would open every version of
// every such file. So that their own git commands work, their private repository has a filter that needs no key.
import { join } from 'node:path';
import { shellQuote } from '../../../domain/text.ts';
import type { ConfigEntry } from '../config.ts';
import {
  commandForWorktree,
  filterCommands,
  mentionsEncryption,
  withoutDecryptingMerges,
} from './drivers.ts';

export const KEYLESS_FILTER_FILE = 'filter.sh';

/**
 * The script's own folder has the clear text of the worktree's encrypted blobs, each under the blob's id. New content
 * is stored as a placeholder, and its clear text is kept beside the objects. So no object ever holds clear text.
 * A placeholder starts as the real tool's output does, because the tools' pre-commit hooks test for that.
 */
export const KEYLESS_FILTER = String.raw`set -e
known=$(dirname "$0") added=$(git rev-parse --git-common-dir)/decrypted
# An agent that may only read has a temporary folder of its own.
if mkdir -p "$added" 2>/dev/null && [ -w "$added" ]; then input=$added/input.$$; else input=$TMPDIR/input.$$; fi
trap 'rm -f "$input"' EXIT
cat >"$input"
id_of() { [ -f "$1" ] && git hash-object --no-filters "$1"; }
id=$(id_of "$input")
if [ "$1" = smudge ]; then
  for file in "$known/$id" "$added/$id" "$input"; do
    if [ -f "$file" ]; then cat "$file"; exit; fi
  done
fi
for revision in :0 HEAD; do
  blob=$(git rev-parse --quiet --verify "$revision:$3") || continue
  if [ "$blob" = "$id" ] || [ "$(id_of "$known/$blob" || id_of "$added/$blob")" = "$id" ]; then
    git cat-file blob "$blob"
    exit
  fi
done
case $2 in git-crypt*) header='\000GITCRYPT\000' ;; *) header=U2FsdGVk ;; esac
placeholder() { printf "$header placeholder for %s\n" "$id"; }
cp "$input" "$added/$(placeholder | git hash-object --stdin)"
placeholder
`;

/** The settings that replace the user's filters in a private repository. `folder` holds the keyless filter. */
export function privateFilterSettings(
  config: readonly ConfigEntry[],
  checkout: string,
  folder: string,
): [key: string, value: string][] {
  const script = `/bin/sh ${shellQuote(join(folder, KEYLESS_FILTER_FILE)).replaceAll('%', '%%')}`;
  const filters = filterCommands(config).flatMap(({ key, value, filter, encrypts }): [string, string][] =>
    encrypts
      ? ['clean', 'smudge'].map((step) => [
          `filter.${filter}.${step}`,
          `${script} ${step} ${shellQuote(filter)} %f`,
        ])
      : [[key, commandForWorktree(value, checkout)]],
  );
  // Git passes a blob through the smudge filter before it gives the blob to `textconv`.
  const diffs = config.flatMap(({ key, value }): [string, string][] => {
    const driver = /^diff\.(.+)\.textconv$/.exec(key)?.[1];
    return driver && mentionsEncryption(`${driver} ${value}`)
      ? [
          [key, 'cat'],
          [`diff.${driver}.cachetextconv`, 'false'],
        ]
      : [];
  });
  const merges = withoutDecryptingMerges(config).map(({ key, value }): [string, string] => [key, value]);
  return [...filters, ...diffs, ...merges];
}
