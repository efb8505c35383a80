import type { AsyncEntry } from '@napi-rs/keyring';
import * as z from 'zod';
import { messageOf, UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { JsonFile } from '../files.ts';
import type { Home } from '../store/home.ts';

const TIMEOUT_MS = 60_000;

async function withEntry<Result>(
  name: string,
  use: (entry: AsyncEntry, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  try {
    const { AsyncEntry } = await import('@napi-rs/keyring');
    // Require the Secret Service. The library would otherwise fall back to the kernel keyring, which is
    // emptied by a reboot.
    return await use(
      new AsyncEntry('ralph', name, { linux: { store: 'secret-service' } }),
      AbortSignal.timeout(TIMEOUT_MS),
    );
  } catch (error) {
    throw new UserError(
      `The system's keyring cannot be used: ${oneLine(messageOf(error), 200)}`,
      'Unlock it; on Linux it needs a Secret Service such as gnome-keyring. Or keep the key in a variable: api_key = "env:NAME".',
    );
  }
}

/**
 * The names of stored secrets are kept in a file, because some keyrings cannot list entries without revealing
 * every secret.
 */
function namesFile(home: Home): JsonFile<{ version: 1; names: string[] }> {
  return new JsonFile(
    home.path('secret-names.json'),
    z.object({ version: z.literal(1), names: z.array(z.string()) }),
  );
}

export const secretNames = (home: Home): string[] => namesFile(home).read()?.names ?? [];

export const readSecret = (name: string): Promise<string | null> =>
  withEntry(name, (entry, signal) => entry.getPassword(signal));

export async function storeSecret(home: Home, name: string, value: string): Promise<void> {
  await withEntry(name, (entry, signal) => entry.setPassword(value, signal));
  home.create();
  namesFile(home).write({ version: 1, names: [...new Set([...secretNames(home), name])].sort() });
}

/** Deletes a secret from the keyring. Returns whether it existed. */
export async function clearSecret(home: Home, name: string): Promise<boolean> {
  const cleared = await withEntry(name, (entry, signal) => entry.deleteCredential(signal));
  if (secretNames(home).includes(name))
    namesFile(home).write({ version: 1, names: secretNames(home).filter((other) => other !== name) });
  return cleared;
}
