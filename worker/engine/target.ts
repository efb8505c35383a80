import type { ConnectionOptions } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UserError } from '../../domain/errors.ts';

/** A Temporal server to talk to. */
export interface Target {
  namespace: string;
  /** @internal */
  connection: Pick<ConnectionOptions, 'tls' | 'metadata'> & { address: string; apiKey?: string };
}

/**
 * The server that `TEMPORAL_ADDRESS` or `TEMPORAL_PROFILE` names. Undefined means the embedded server. The default
 * profile in temporal.toml is ignored, because the user may keep it for other work.
 */
export function externalTarget(): Target | undefined {
  return loadTarget(!!process.env.TEMPORAL_PROFILE);
}

/** The server of the default profile in temporal.toml. */
export const defaultProfileTarget = (): Target | undefined => loadTarget(true);

function loadTarget(readsFile: boolean): Target | undefined {
  try {
    const { namespace = 'default', connectionOptions } = loadClientConnectConfig({ disableFile: !readsFile });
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
