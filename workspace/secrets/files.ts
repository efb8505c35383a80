import { lstatSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { diskPath } from '../git/paths.ts';
import { isSecretFileName } from './project.ts';
import { findSecrets, type Secret } from './scan.ts';

const MAX_SCANNED_BYTES = 10 << 20;
/** Binary files of keys, in which the scanner finds nothing. */
const KEY_STORE = /\.(?:p12|pfx|jks|keystore|kdbx)$/i;

/** The secrets in a file that are certain. A link, a large file and an unreadable file have none. */
export function secretsInFile(folder: string, path: string): Secret[] {
  try {
    const file = diskPath(folder, path);
    const stat = lstatSync(file);
    if (!stat.isFile() || stat.size > MAX_SCANNED_BYTES) return [];
    return findSecrets(readFileSync(file, 'utf8')).filter(({ isCertain }) => isCertain);
  } catch {
    return [];
  }
}

/** Whether a file's name or contents show that it has a secret. */
export const isSecretFile = (folder: string, path: string): boolean =>
  isSecretFileName(basename(path)) || KEY_STORE.test(path) || secretsInFile(folder, path).length > 0;
