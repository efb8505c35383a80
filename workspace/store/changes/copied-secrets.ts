import { basename, dirname, join } from 'node:path';
import { changesByPath, type PathChange } from '../../../domain/agent/conversation/changes.ts';
import type { CopiedSecrets } from '../../../domain/agent/conversation/entries.ts';
import { isIgnoredIn } from '../../git/checkout/ignored-hooks.ts';
import { secretsInFile } from '../../secrets/files.ts';
import type { ChangeLog } from './change-log.ts';

/** The files that git does not ignore, and that have one of the user's secrets only since these changes. */
export function copiedSecrets(log: ChangeLog, changes: readonly PathChange[]): CopiedSecrets[] {
  return [...changesByPath(changes)].flatMap(([path, own]) => {
    if (own.every(({ buildOutput }) => buildOutput)) return [];
    // Text that merely has the format of a token may be the model's own test data.
    const found = secretsInFile(log.folder, path).filter(({ source }) => source !== 'format');
    if (found.length === 0) return [];
    const before = own[0]?.before;
    const original = before?.kind === 'file' ? log.contentsOf(before.id) : null;
    const names = new Set(found.filter(({ value }) => !original?.includes(value)).map(({ name }) => name));
    if (names.size === 0 || isIgnoredIn(join(log.folder, dirname(path)), `./${basename(path)}`)) return [];
    return { path, names: [...names] };
  });
}
