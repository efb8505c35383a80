import { text } from 'node:stream/consumers';
import { password } from '@clack/prompts';
import { UserError } from '../../../domain/errors.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { clearSecret, secretNames, storeSecret } from '../../../workspace/config/keyring.ts';
import { Home } from '../../../workspace/store/home.ts';
import type { Common } from '../options.ts';
import { print, printJson } from '../output/terminal.ts';

/** The name is never repeated in the refusal, since what was typed may be the key. */
function requireName(name: string): void {
  if (!/^[\w.-]{1,32}$/.test(name))
    throw new UserError(
      "A secret's name is up to 32 letters, digits, dots, dashes or underscores.",
      'Give the name alone; ralph then asks for the key.',
    );
}

export async function set({ json }: Common, name: string): Promise<number> {
  requireName(name);
  const given = process.stdin.isTTY
    ? await password({ message: `The key to store as ${name}`, output: process.stderr })
    : await text(process.stdin);
  if (typeof given !== 'string') return EXIT.workLeft;
  if (!/^\S{1,16384}$/.test(given.trim()))
    throw new UserError(
      'A key is one word, and that is none.',
      'Type or paste it when asked, or pipe it in.',
    );
  await storeSecret(new Home(), name, given.trim());
  if (json) printJson({ name, stored: true });
  else print(`Stored ${name}. Use it with api_key = "keyring:${name}" under [providers.NAME].`);
  return EXIT.done;
}

export async function clear({ json }: Common, name: string): Promise<undefined> {
  requireName(name);
  const cleared = await clearSecret(new Home(), name);
  if (json) printJson({ name, cleared });
  else print(cleared ? `Cleared ${name}.` : `There is no secret ${name}.`);
  return undefined;
}

export async function list({ json }: Common): Promise<undefined> {
  const secrets = secretNames(new Home());
  if (json) printJson({ secrets });
  else
    print(
      ...(secrets.length > 0 ? secrets : ['There is no secret. Store one with `ralph secret set NAME`.']),
    );
  return undefined;
}
