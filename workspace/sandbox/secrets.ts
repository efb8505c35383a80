import { existsSync, statSync } from 'node:fs';
import { readIfPresent, replaceFile } from '../files.ts';

const SECRET_NAME =
  /(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|(?:AUTH)?TOKEN|SECRET|\w*PASSWORD|PASSWD|(?<=_)PWD|PASS|PAT|CREDENTIAL|WEBHOOK|DSN)S?(?:$|_)/i;
const URL_PASSWORD = /^\w[\w+.-]*:\/\/[^/:@\s]*:([^/@\s]+)@/;
/** Such a variable is about a secret, and does not hold one. A webhook's URL does. */
const ABOUT_A_SECRET =
  /(?<!WEBHOOK)_(?:FILE|PATH|DIR|NAME|URL|URI|ENDPOINT|HOST|REGION|TYPE|TTL|HEADER|USER(?:NAME)?)$/i;
/** A word, a number or a path, masking which would garble ordinary text. */
const isOrdinary = (value: string): boolean =>
  /^(?:.{0,7}|[a-z]{1,15}|[\d.]+|[~.]*\/[^A-Z]*)$/s.test(value) ||
  (value.startsWith('/') && existsSync(value));

/** The values of the secret variables in an environment, longest first, each with its name. */
export function secretsIn(env: NodeJS.ProcessEnv): [value: string, name: string][] {
  return Object.entries(env)
    .flatMap(([name, value = '']): [string, string][] => {
      const secret =
        SECRET_NAME.test(name) && !ABOUT_A_SECRET.test(name)
          ? value.trim()
          : (URL_PASSWORD.exec(value)?.[1] ?? '');
      // Output is read line by line, and often as JSON.
      const forms = [
        secret,
        JSON.stringify(secret).slice(1, -1),
        ...secret.split('\n').filter((line) => line.length >= 32),
      ];
      return isOrdinary(secret) ? [] : [...new Set(forms)].map((form) => [form, name]);
    })
    .sort(([a], [b]) => b.length - a.length);
}

let known: [string, string][] | undefined;

export function userSecrets(): readonly [value: string, name: string][] {
  known ??= secretsIn(process.env);
  return known;
}

/** For a key that does not come from a variable with a telling name. */
export function noteSecret(value: string, name: string): void {
  if (!isOrdinary(value) && !userSecrets().some(([other]) => other === value))
    known = [[value, name], ...(known ?? [])];
}

export function mask(text: string): string {
  return userSecrets().reduce((masked, [value, name]) => masked.replaceAll(value, `[${name}]`), text);
}

/** For text that a model may write back. No code has these brackets, so `unmask` can undo it. */
export function maskForModel(text: string): string {
  return userSecrets().reduce((masked, [value, name]) => masked.replaceAll(value, `⟦${name}⟧`), text);
}

/** Puts back the values that `may` allows, and returns the names of the others. */
export function unmask(
  text: string,
  may: (name: string, value: string) => boolean,
): { text: string; withheld: string[] } {
  const withheld: string[] = [];
  const restored = text.replace(/⟦([\w:.-]+)⟧/g, (mark, name) => {
    const forms = userSecrets().flatMap(([value, other]) => (other === name ? value : []));
    // The shortest is the plain one, unless the secret has several lines.
    const value = forms.at(-1);
    if (value !== undefined && !forms.some((form) => form.includes('\n')) && may(name, value)) return value;
    if (value !== undefined) withheld.push(name);
    return mark;
  });
  return { text: restored, withheld };
}

/** For a log that a process wrote itself, once it has been trimmed. Other bytes stay as they are. */
export function maskFile(path: string): void {
  if (userSecrets().length === 0 || !statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  const before = readIfPresent(path)?.toString('latin1') ?? '';
  const after = userSecrets().reduce(
    (text, [value, name]) => text.replaceAll(Buffer.from(value).toString('latin1'), `[${name}]`),
    before,
  );
  if (after !== before) replaceFile(path, Buffer.from(after, 'latin1'));
}
