import { basename } from 'node:path';
import { type ProviderSpec, providersOf, type RunSpec } from '../../domain/run-spec.ts';
import { PROVIDERS } from '../providers/index.ts';
import type { Provider } from '../providers/provider.ts';

const RALPHS_OWN =
  /^(?:(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN|TEMPORAL_(?:API_KEY|CODEC_AUTH|TLS_CLIENT_\w+|GRPC_META_\w+)|RALPH_NOTIFY_WEBHOOK)$/;
const AZURE_IDENTITY = /^AZURE_(?:CLIENT_SECRET|CLIENT_CERTIFICATE_\w+|PASSWORD|FEDERATED_TOKEN_FILE)$/;
const NOTHING_SET = { model: null, baseUrl: null, apiKey: null };

/** The provider itself or, for a command that starts a CLI which ralph knows, that CLI's. */
export function kinOf({ name, command }: Pick<ProviderSpec, 'name' | 'command'>): Provider {
  const program = basename(command.trim().split(/\s/)[0] ?? '');
  const own = PROVIDERS[name];
  return own.program
    ? own
    : (Object.values(PROVIDERS).find((other) => other.program?.name === program) ?? own);
}

/** The variables of this process that hold a provider's key, or a credential of ralph's own. */
export function credentialVariables(spec?: RunSpec): string[] {
  const providers = spec ? providersOf(spec) : [];
  const keys = [
    ...Object.values(PROVIDERS).flatMap((provider) => provider.keys(NOTHING_SET)),
    ...providers.flatMap((provider) => kinOf(provider).keys(provider)),
    ...(spec?.keyVariables ?? []),
  ];
  const onAzure = providers.some(({ apiKey }) => apiKey === 'azure');
  return Object.keys(process.env).filter(
    (name) => keys.includes(name) || RALPHS_OWN.test(name) || (onAzure && AZURE_IDENTITY.test(name)),
  );
}

/** What an agent of this provider is not given; with none, what set-up and checks are not. */
export function withheldFrom(spec: RunSpec, provider?: ProviderSpec): string[] {
  // Beside the key that the settings name, one that is left over in the shell could take its place.
  const own = provider && !provider.apiKey ? kinOf(provider).keys(provider) : [];
  const passed = [...own, ...(provider?.passEnv ?? spec.sandbox.passEnv)];
  return credentialVariables(spec).filter((name) => !passed.includes(name));
}

export const unset = (names: readonly string[]): Record<string, undefined> =>
  Object.fromEntries(names.map((name) => [name, undefined]));

/** Which account pays, as far as the settings and the environment show. */
export function billingOf(
  spec: Pick<ProviderSpec, 'name' | 'command' | 'model' | 'baseUrl' | 'apiKey'>,
): string | null {
  const provider = kinOf(spec);
  if (spec.apiKey)
    return spec.apiKey === 'azure' ? 'billed to your Azure account' : `billed to the API key ${spec.apiKey}`;
  if (!provider.program) return null;
  const set = provider.keys(spec).filter((name) => process.env[name]);
  // Codex reads this one only for an endpoint of the user's own.
  const [variable] = set.filter(
    (name) => spec.baseUrl || provider !== PROVIDERS.codex || name !== 'OPENAI_API_KEY',
  );
  if (!variable) return `billed to ${provider.program.name}'s own login, usually a subscription`;
  return `billed to the ${/OAUTH|GITHUB/.test(variable) ? 'subscription of' : 'API key in'} ${variable}`;
}
