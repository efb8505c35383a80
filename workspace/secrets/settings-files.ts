// Reads the secrets in a file of local settings, such as `.env`.
import { basename, extname } from 'node:path';
import { parseEnv } from 'node:util';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { findFormats } from './formats.ts';
import { isPublic, looksRandom, secretsInSetting, weakPasswordIn } from './values.ts';

export interface FileSecret {
  name: string;
  value: string;
  /** Set for a weak password, which is recognised only after this text, such as `NAME=`. */
  prefix?: string;
}

type Setting = [name: string, value: string];

export const ENV_FILE =
  /^(?:\.env(?:[._-][\w.-]+)?|[\w.-]+\.env|\.envrc(?:\.[\w-]+)?|\.dev\.vars(?:\.[\w-]+)?|\.flaskenv)$/;

/** In source code, only a quoted value is a literal. */
const SOURCE_FILE = /\.(?:[cm]?[jt]sx?|py|rb|php|exs?|go|rs|java|kts?|swift|dart|cs|gradle|lua)$/;

const PARSERS: Record<string, (text: string) => unknown> = {
  '.json': parseJsonc,
  '.jsonc': parseJsonc,
  '.toml': parseToml,
};

function settingsOf(data: unknown, name: string): Setting[] {
  if (typeof data === 'string') return [[name, data]];
  if (Array.isArray(data)) return data.flatMap((item) => settingsOf(item, name));
  return Object.entries(data ?? {}).flatMap(([key, value]) => settingsOf(value, key));
}

/**
 * The values that YAML puts on lines of their own, in block scalars and lists. ASSIGNMENT finds the other values. Every
 * command loads this module, and a YAML parser would add a tenth to the time of `ralph status`.
 */
function yamlBlockValues(text: string): Setting[] {
  let name = '';
  return text.split('\n').flatMap((line): Setting[] => {
    const key = /^[\s-]*(\w[\w.-]*):(?:\s|$)/.exec(line)?.[1];
    name = key ?? name;
    const value = key ? undefined : /^\s*(?:- )?["']?([^\s"'#]+)["']?\s*$/.exec(line)?.[1];
    return value && !/=[^=]/.test(value) ? [[name, value]] : [];
  });
}

/** The settings as a program would read them. Empty for a format without a parser, and for a syntax error. */
function parsedSettings(file: string, text: string): Setting[] {
  try {
    if (/\.ya?ml$/.test(file)) return yamlBlockValues(text);
    if (!ENV_FILE.test(file)) return settingsOf(PARSERS[extname(file)]?.(text), file);
    // Node's parser makes any line without `=`, such as a command in .envrc, part of the next name.
    return Object.entries(parseEnv(text)).map(([key, value = '']) => [key.split(/\s/).at(-1) ?? key, value]);
  } catch {
    return [];
  }
}

/** Matches `name = value`, `name: value`, `'name' => value`, `'NAME', 'value'`, `<name>value` and .netrc's password. */
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{1,100})(?:["']?\]?[ \t]{0,40}(?:=>|[:=](?!\/\/))[ \t]{0,40}|["'], ?(?=["'])|>(?=[^<\n]{1,500}<\/)|(?<=\bpassword) )(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"'<]\S*?)(?=<\/|\s|$))/g;

export interface FileValues {
  secrets: FileSecret[];
  /** Values such as NEXT_PUBLIC_API_KEY's, which are not masked for merely looking like a key. */
  publicValues: string[];
}

/** Reads a file's secrets. Comments count, because a copy of the file would publish them too. */
export function readSettingsFile(path: string, bytes: Buffer): FileValues {
  const file = basename(path);
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  const text = bytes
    .toString(isUtf16 ? 'utf16le' : 'utf8')
    .replace(/^\ufeff/, '')
    .replaceAll('\r\n', '\n');
  if (text.includes('\0')) return { secrets: [], publicValues: [] };
  const isEnvFile = ENV_FILE.test(file);
  const parsed = parsedSettings(file, text);

  const found: FileSecret[] = [];
  const add = (name: string, value: string): void => {
    // Outside env files, a sentence under the name "password" is far more often a label than a passphrase.
    for (const secret of secretsInSetting(name, value, 'file'))
      if (isEnvFile || !secret.includes(' ') || looksRandom(secret)) found.push({ name, value: secret });
  };
  for (const [name, value] of parsed) add(name, value);
  // ASSIGNMENT sees only the first word of an unquoted value, where the parser has all of it.
  const firstWords = new Set(
    parsed.flatMap(([name, value]) => (value.includes(' ') ? `${name} ${value.split(' ')[0]}` : [])),
  );
  for (const [whole, name = '', double, single, bare] of text.matchAll(ASSIGNMENT)) {
    const value = double ?? single ?? (isEnvFile ? bare : bare?.replace(/[,;}]$/, '')) ?? '';
    const isExpression = SOURCE_FILE.test(file) || (!isEnvFile && /^[[{]/.test(value));
    if (bare && (isExpression || firstWords.has(`${name} ${bare}`))) continue;
    add(name, value);
    const weak = isEnvFile && weakPasswordIn(name, value);
    if (weak) {
      const at = weak === value ? whole.lastIndexOf(weak) : whole.lastIndexOf(`${weak}@`);
      found.push({ name, value: weak, prefix: whole.slice(0, at) });
    }
  }
  // A file such as Rails' master.key holds nothing but the secret.
  if (/^\S+$/.test(text.trim()) && !/=[^=\s]/.test(text)) add(file, text);
  for (const { name, start, end, isCertain } of findFormats(text))
    if (isCertain && end - start >= 16) found.push({ name, value: text.slice(start, end) });
  return {
    secrets: found,
    publicValues: parsed.flatMap(([name, value]) => (isPublic(name, value) ? value : [])),
  };
}
