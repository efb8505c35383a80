import { UserError } from '../../domain/errors.ts';
import { clearSecret, secretNames, storeSecret } from '../../workspace/config/keyring.ts';
import { Home } from '../../workspace/store/home.ts';

/** The error does not quote the name, because the user may have typed the key in its place. */
export function requireSecretName(name: string): void {
  if (!/^[\w.-]{1,32}$/.test(name))
    throw new UserError(
      "A secret's name is up to 32 letters, digits, dots, dashes or underscores.",
      'Give the name alone; ralph then asks for the key.',
    );
}

/** Stores an API key in the system's keyring. */
export async function setSecret(name: string, key: string): Promise<void> {
  requireSecretName(name);
  if (!/^\S{1,16384}$/.test(key.trim()))
    throw new UserError(
      'The key is empty, too long, or contains whitespace.',
      'Type or paste the key when asked, or pipe it in.',
    );
  await storeSecret(new Home(), name, key.trim());
}

/** Returns false if there was no such secret. */
export async function deleteSecret(name: string): Promise<boolean> {
  requireSecretName(name);
  return clearSecret(new Home(), name);
}

export const listSecrets = (): string[] => secretNames(new Home());
