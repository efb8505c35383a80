import { messageOf, UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { registerSecret } from '../secrets/known.ts';
import { readSecret } from './keyring.ts';

const AZURE_SCOPE = 'https://cognitiveservices.azure.com/.default';

/**
 * Fetches an Azure token with a new credential each time. The token must last a whole agent session, and a
 * cached token may be about to expire.
 */
async function azureToken(): Promise<string> {
  const { DefaultAzureCredential } = await import('@azure/identity');
  try {
    return (await new DefaultAzureCredential().getToken(AZURE_SCOPE)).token;
  } catch (error) {
    throw new UserError(
      `Could not get an Azure token: ${oneLine(messageOf(error), 300)}`,
      'Sign in with `az login`, or set the variables of a service principal.',
    );
  }
}

async function lookUp(reference: string): Promise<string> {
  if (reference === 'azure') return azureToken();
  const [store, name = ''] = reference.split(':');
  const key = (store === 'env' ? process.env[name] : await readSecret(name))?.trim();
  if (key) return key;
  throw store === 'env'
    ? new UserError(`api_key names the variable ${name}, which is not set.`, 'Set it in this shell.')
    : new UserError(
        `api_key names ${name}, which is not in the keyring.`,
        `Store it with \`ralph secret set ${name}\`.`,
      );
}

/**
 * Looks up the key that an `api_key` setting refers to, and registers it to be masked in all later output.
 */
export async function resolveKey(reference: string): Promise<string> {
  const key = await lookUp(reference);
  registerSecret(key, reference);
  return key;
}
