import type { ConnectionOptions } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UserError } from '../../domain/errors.ts';

/** A Temporal server to talk to. */
export interface Target {
  namespace: string;
  connection: Pick<ConnectionOptions, 'tls' | 'metadata'> & { address: string; apiKey?: string };
}

/** The server that `TEMPORAL_ADDRESS` or a Temporal profile names. Undefined means the embedded server. */
export function externalTarget(): Target | undefined {
  try {
    const { namespace = 'default', connectionOptions } = loadClientConnectConfig();
    const { address } = connectionOptions;
    return address
      ? { namespace, connection: { ...connectionOptions, address } as Target['connection'] }
      : undefined;
  } catch (error) {
    throw new UserError(
      `Cannot read Temporal's connection settings: ${messageOf(error)}`,
      'Check TEMPORAL_PROFILE and temporal.toml.',
    );
  }
}
