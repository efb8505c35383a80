// Decides which contents of a file may not be committed or pushed.
import { UserError } from '../../domain/errors.ts';
import type { Change } from '../git/changes.ts';
import type { Git } from '../git/git.ts';
import { TEMPLATE } from './project.ts';
import { findSecrets, type Secret } from './scan.ts';

const KEY_FILE =
  /(?:^|\/)(?:\.env(?:\.[\w.-]+)?|[\w-]+\.env|id_(?:rsa|dsa|ecdsa|ed25519)|\.netrc|\.pypirc|\.git-credentials|[^/]+\.(?:key|p12|pfx|jks|keystore))$/;
/** A large file is scanned in parts. The parts overlap by more than the length of any secret. */
const PART_BYTES = 16 << 20;
const OVERLAP_BYTES = 64 << 10;
const BASE64_LINE_BREAK = /\r?\n(?<=[A-Za-z\d+/]{60}\r?\n)/g;

/** Whether a file's name says that it holds secrets, whatever its contents look like. */
export const isKeyFile = (path: string): boolean => KEY_FILE.test(path) && !TEMPLATE.test(path);

export interface PlacedSecret extends Secret {
  line: number;
}

/** The ways to read bytes as text: as they are, as UTF-16 or UTF-32, and with the lines of base64 joined. */
function readingsOf(bytes: Buffer): string[] {
  const text = bytes.toString('latin1');
  return [...new Set([text, text.replaceAll('\0', ''), text.replace(BASE64_LINE_BREAK, '')])];
}

function lineAt(bytes: Buffer | string, offset: number, from = { offset: 0, line: 1 }): number {
  let { line } = from;
  for (let at = bytes.indexOf('\n', from.offset); at !== -1 && at < offset; at = bytes.indexOf('\n', at + 1))
    line++;
  return line;
}

/** Finds the first place of each secret in a file of any kind. A fixture may have token-shaped text, but no known secret. */
export function secretsInContents(bytes: Buffer, isFixture = false): PlacedSecret[] {
  const found = new Map<string, PlacedSecret>();
  for (let part = 0; part < bytes.length; part += PART_BYTES)
    for (const text of readingsOf(bytes.subarray(part, part + PART_BYTES + OVERLAP_BYTES))) {
      let last: { offset: number; line: number } | undefined;
      for (const { name, value, source, start, isCertain } of findSecrets(text)) {
        if (!isCertain || found.has(value) || (isFixture && source === 'format')) continue;
        last = { offset: start, line: lineAt(text, start, last ?? { offset: 0, line: lineAt(bytes, part) }) };
        found.set(value, { name, value, source, line: last.line });
      }
    }
  return [...found.values()];
}

/**
 * Leaves out the secrets that `base` already contains, because committing them again publishes nothing. `before` is the
 * file's blob in `base`, if it has one. `pathspecs` limits where else in `base` to look.
 */
export async function newSecrets<Found extends Secret>(
  git: Git,
  base: string | null,
  found: readonly Found[],
  before?: Change['before'],
  pathspecs: readonly string[] = [':/'],
): Promise<Found[]> {
  if (found.length === 0 || base === null) return [...found];
  const old = before?.mode.startsWith('100')
    ? await git.bytes(['cat-file', 'blob', before.blob])
    : Buffer.alloc(0);
  const inFile = new Set(secretsInContents(old).map(({ value }) => value));
  const rest = found.filter(({ value }) => !inFile.has(value));
  if (rest.length === 0) return [];
  const linesOf = ({ value }: Secret): string[] => value.split(/\r?\n/).filter(Boolean);
  const { stdout } = await git.attempt(
    [
      'grep',
      '--only-matching',
      '-h',
      '--no-line-number',
      '--no-column',
      '--no-color',
      '--text',
      '--fixed-strings',
      '-f',
      '-',
      base,
      '--',
      ...pathspecs,
    ],
    { input: Buffer.from(rest.flatMap(linesOf).join('\n'), 'latin1') },
  );
  const committed = new Set(stdout.toString('latin1').split('\n'));
  return rest.filter((secret) => !linesOf(secret).every((line) => committed.has(line)));
}

export const describeSecret = ({ name, source }: Secret): string =>
  `a secret (${source === 'format' ? name : `the value of ${name}`})`;

export const describePlace = (path: string, secret: PlacedSecret): string =>
  `${path}:${secret.line} holds ${describeSecret(secret)}`;

/** Throws if a text that ralph itself is about to commit, such as a plan, has a secret that is not in `base`. */
export async function requireNoNewSecrets(
  git: Git,
  base: string | null,
  files: ReadonlyMap<string, string | null>,
): Promise<void> {
  for (const [path, text] of files) {
    if (text === null) continue;
    const [secret] = await newSecrets(git, base, secretsInContents(Buffer.from(text)));
    if (secret)
      throw new UserError(
        `${describePlace(path, secret)}, so ralph does not commit that file.`,
        'Name an environment variable in its place. If it is not a real secret, commit the file yourself.',
      );
  }
}
