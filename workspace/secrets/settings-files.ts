// Reads the secrets in a file of local settings, such as `.env`.
import { basename, extname } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { findFormats } from './formats.ts';
import { isWeakPassword, looksRandom, secretsInSetting } from './values.ts';

export interface FileSecret {
  name: string;
  value: string;
  /** Set for a weak password, which is recognised only after this text: `NAME=`. */
  prefix?: string;
}

type Setting = [name: string, value: string];

export const ENV_FILE =
  /^(?:\.env(?:[._-][\w.-]+)?|[\w.-]+\.env|\.envrc(?:\.[\w-]+)?|\.dev\.vars(?:\.[\w-]+)?|\.flaskenv)$/;

const PARSERS: Record<string, (text: string) => unknown> = {
  '.json': parseJsonc,
  '.jsonc': parseJsonc,
  '.toml': parseToml,
  '.yaml': (text) => parseYaml(text, { logLevel: 'error' }),
  '.yml': (text) => parseYaml(text, { logLevel: 'error' }),
};

function settingsOf(data: unknown, name: string): Setting[] {
  if (typeof data === 'string') return [[name, data]];
  if (Array.isArray(data)) return data.flatMap((item) => settingsOf(item, name));
  return Object.entries(data ?? {}).flatMap(([key, value]) => settingsOf(value, key));
}

/** The settings as a program would read them. Empty for a format without a parser, and for a syntax error. */
function parsedSettings(file: string, text: string): Setting[] {
  try {
    if (!ENV_FILE.test(file)) return settingsOf(PARSERS[extname(file)]?.(text), file);
    // Node's parser makes any line without `=`, such as a command in .envrc, part of the next name.
    return Object.entries(parseEnv(text)).map(([key, value = '']) => [key.split(/\s/).at(-1) ?? key, value]);
  } catch {
    return [];
  }
}

/** Matches `name = value`, `name: value`, `'name' => value`, `'NAME', 'value'`, `<name>value` and .netrc's password. */
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{1,100})(?:["']?\]?[ \t]{0,40}(?:=>|[:=](?!\/\/))[ \t]{0,40}|["'], ?(?=["'])|>(?=[^<\n]+<\/)|(?<=\bpassword) )(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'<]\S*?)(?=<\/|\s|$))/g;

/** Splits a file into its secrets. Comments count, because a copy of the file would publish them too. */
export function secretsInFile(path: string, bytes: Buffer): FileSecret[] {
  const file = basename(path);
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  const text = bytes
    .toString(isUtf16 ? 'utf16le' : 'utf8')
    .replace(/^\ufeff/, '')
    .replaceAll('\r\n', '\n');
  if (text.includes('\0')) return [];
  const isEnvFile = ENV_FILE.test(file);
  const parsed = parsedSettings(file, text);

  const found: FileSecret[] = [];
  const add = (name: string, value: string): void => {
    // Outside env files, a sentence under the name "password" is far more often a label than a passphrase.
    for (const secret of secretsInSetting(name, value, 'file'))
      if (isEnvFile || !secret.includes(' ') || looksRandom(secret)) found.push({ name, value: secret });
  };
  for (const [name, value] of parsed) add(name, value);
  for (const [whole, name = '', double, single, bare] of text.matchAll(ASSIGNMENT)) {
    const value = double ?? single ?? bare ?? '';
    // The parser has the whole of an unquoted value with spaces. In source code, an unquoted value is an expression.
    if (
      bare &&
      (parsed.some(([key, full]) => key === name && full.startsWith(`${bare} `)) ||
        (/^[\w.]+[([]/.test(bare) && !isEnvFile))
    )
      continue;
    add(name, value);
    if (isEnvFile && isWeakPassword(name, value))
      found.push({ name, value, prefix: whole.slice(0, whole.lastIndexOf(value)) });
  }
  // A file such as Rails' master.key holds nothing but the secret.
  if (/^\S+$/.test(text.trim()) && !/=[^=\s]/.test(text)) add(file, text);
  for (const { name, start, end, isCertain } of findFormats(text))
    if (isCertain && end - start >= 16) found.push({ name, value: text.slice(start, end) });
  return found;
}
