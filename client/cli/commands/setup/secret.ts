import { text } from 'node:stream/consumers';
import { password } from '@clack/prompts';
import { EXIT } from '../../../api/errors.ts';
import { deleteSecret, listSecrets, requireSecretName, setSecret } from '../../../api/secrets.ts';
import type { GlobalOptions } from '../../options.ts';
import { print, printJson } from '../../output/terminal.ts';

export async function set({ json }: GlobalOptions, name: string): Promise<number> {
  requireSecretName(name);
  const given = process.stdin.isTTY
    ? await password({ message: `The key to store as ${name}`, output: process.stderr })
    : await text(process.stdin);
  if (typeof given !== 'string') return EXIT.workLeft;
  await setSecret(name, given);
  if (json) printJson({ name, stored: true });
  else print(`Stored ${name}. Use it with api_key = "keyring:${name}" under [providers.NAME].`);
  return EXIT.done;
}

export async function clear({ json }: GlobalOptions, name: string): Promise<undefined> {
  const cleared = await deleteSecret(name);
  if (json) printJson({ name, cleared });
  else print(cleared ? `Cleared ${name}.` : `There is no secret ${name}.`);
  return undefined;
}

export async function list({ json }: GlobalOptions): Promise<undefined> {
  const secrets = listSecrets();
  if (json) printJson({ secrets });
  else
    print(
      ...(secrets.length > 0 ? secrets : ['There are no secrets. Store one with `ralph secret set NAME`.']),
    );
  return undefined;
}
