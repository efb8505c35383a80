import { existsSync, statSync } from 'node:fs';
import { readIfPresent, replaceFile } from '../files.ts';

const SECRET_NAME =
  /(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|(?:AUTH)?TOKEN|SECRET|\w*PASSWORD|PASSWD|(?<=_)PWD|PASS|PAT|CREDENTIAL|WEBHOOK|DSN)S?(?:$|_)/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/:@\s]*:([^/@\s]+)@/;
/**
 * A variable with one of these suffixes describes a secret but does not hold it. A webhook URL is itself a
 * secret.
 */
const NON_SECRET_SUFFIX =
  /(?<!WEBHOOK)_(?:FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|REGION|TYPE|TTL|HEADER|USER(?:NAME)?)$/i;
/** Whether a value is a plain word, number or path. Masking such values would garble ordinary text. */
const isTooCommonToMask = (value: string): boolean =>
  /^(?:.{0,7}|[a-z]{1,15}|[\d.]+|[~.]*\/[^A-Z]*)$/s.test(value) ||
  (value.startsWith('/') && existsSync(value));

/** Lists the values of an environment's secret variables, longest first, each with its variable name. */
export function secretsIn(env: NodeJS.ProcessEnv): [value: string, name: string][] {
  return Object.entries(env)
    .flatMap(([name, value = '']): [string, string][] => {
      const secret =
        SECRET_NAME.test(name) && !NON_SECRET_SUFFIX.test(name)
          ? value.trim()
          : (URL_PASSWORD.exec(value)?.[1] ?? '');
      // Output is masked line by line and is often JSON, so also match the escaped form and each long line.
      const forms = [
        secret,
        JSON.stringify(secret).slice(1, -1),
        ...secret.split('\n').filter((line) => line.length >= 32),
      ];
      return isTooCommonToMask(secret) ? [] : [...new Set(forms)].map((form) => [form, name]);
    })
    .sort(([a], [b]) => b.length - a.length);
}

let known: [string, string][] | undefined;

export function userSecrets(): readonly [value: string, name: string][] {
  known ??= secretsIn(process.env);
  return known;
}

/**
 * Registers a secret to be masked that was not found by its variable name, such as a key from the keyring.
 */
export function registerSecret(value: string, name: string): void {
  if (!isTooCommonToMask(value) && !userSecrets().some(([other]) => other === value))
    known = [[value, name], ...(known ?? [])];
}

/** Replaces each of the user's secrets with `[NAME]`. */
export function mask(text: string): string {
  return userSecrets().reduce((masked, [value, name]) => masked.replaceAll(value, `[${name}]`), text);
}

/**
 * Masks secrets as `⟦NAME⟧` in text that a model may write back. Source code does not use these brackets, so
 * `unmask` can safely reverse this.
 */
export function maskForModel(text: string): string {
  return userSecrets().reduce((masked, [value, name]) => masked.replaceAll(value, `⟦${name}⟧`), text);
}

/** Restores the masked secrets that `isAllowed` accepts, and returns the names of those that stay masked. */
export function unmask(
  text: string,
  isAllowed: (name: string, value: string) => boolean,
): { text: string; withheld: string[] } {
  const withheld: string[] = [];
  const restored = text.replace(/⟦([\w:.-]+)⟧/g, (mark, name) => {
    const forms = userSecrets().flatMap(([value, other]) => (other === name ? value : []));
    // The last (shortest) form is the unescaped value, unless the secret has several lines.
    const value = forms.at(-1);
    if (value !== undefined && !forms.some((form) => form.includes('\n')) && isAllowed(name, value))
      return value;
    if (value !== undefined) withheld.push(name);
    return mark;
  });
  return { text: restored, withheld };
}

/**
 * Masks secrets in a log that a process wrote directly, leaving all other bytes unchanged. Reads the whole
 * file, so trim the log first.
 */
export function maskFile(path: string): void {
  if (userSecrets().length === 0 || !statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  const before = readIfPresent(path)?.toString('latin1') ?? '';
  const after = userSecrets().reduce(
    (text, [value, name]) => text.replaceAll(Buffer.from(value).toString('latin1'), `[${name}]`),
    before,
  );
  if (after !== before) replaceFile(path, Buffer.from(after, 'latin1'));
}
