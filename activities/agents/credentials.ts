import { basename } from 'node:path';
import type { Settings } from '../../domain/config/settings.ts';
import type { ProviderSpec, RunSpec } from '../../domain/run/spec.ts';
import { type LoginKind, loginVariables } from '../../workspace/sandbox/logins.ts';
import { PROVIDERS } from './providers/index.ts';
import type { Provider } from './providers/provider.ts';

const RALPH_CREDENTIALS =
  /^(?:(?:GH|GITHUB)_(?:ENTERPRISE_)?TOKEN|TEMPORAL_(?:API_KEY|CODEC_AUTH|TLS_CLIENT_\w+|GRPC_META_\w+)|RALPH_(?:NOTIFY_WEBHOOK|TEAM_KEY))$/;
const AZURE_IDENTITY = [
  'CLIENT_SECRET',
  'CLIENT_CERTIFICATE_PATH',
  'CLIENT_CERTIFICATE_PASSWORD',
  'PASSWORD',
  'FEDERATED_TOKEN_FILE',
].map((name) => `AZURE_${name}`);
const NOTHING_SET = { model: null, baseUrl: null, apiKey: null };

/** The provider's definition. If a custom command starts a CLI that ralph knows, that CLI's definition. */
export function underlyingProvider({ name, command }: Pick<ProviderSpec, 'name' | 'command'>): Provider {
  const own = PROVIDERS[name];
  if (own.program) return own;
  // An ACP agent is often started through npx, or is an adapter such as claude-agent-acp.
  const words = name === 'acp' ? command.split(/[\s/@-]+/) : [basename(command.trim().split(/\s/)[0] ?? '')];
  return Object.values(PROVIDERS).find(({ program }) => program && words.includes(program.name)) ?? own;
}

type Keys = Pick<RunSpec, 'keyVariables' | 'sandbox'>;

/**
 * The environment variables that hold API keys: those named in the settings, and those that the providers
 * read.
 */
export function keyVariablesOf(settings: Settings, providers: readonly ProviderSpec[]): string[] {
  return [
    ...Object.values(settings.providers).flatMap((one) => one?.api_key?.match(/(?<=^env:).+/) ?? []),
    ...providers.flatMap((one) => [
      ...underlyingProvider(one).keys(one),
      ...(one.apiKey === 'azure' ? AZURE_IDENTITY : []),
    ]),
  ];
}

/** The variables in this process's environment that hold a provider's key or one of ralph's own credentials. */
function credentialVariables(spec?: Keys): string[] {
  const keys = [
    ...Object.values(PROVIDERS).flatMap((provider) => provider.keys(NOTHING_SET)),
    ...(spec?.keyVariables ?? []),
  ];
  return Object.keys(process.env).filter((name) => keys.includes(name) || RALPH_CREDENTIALS.test(name));
}

/** The user's logins through which this provider's agent reaches its model, such as AWS for Bedrock. */
export function loginsOf(provider: ProviderSpec, checkout = process.cwd()): LoginKind[] {
  const { program } = underlyingProvider(provider);
  if (program) return program.needs(provider, checkout);
  // A custom agent command may wrap any of the agent CLIs. Only macOS gives a CLI no choice but the keyring.
  const kinds = Object.values(PROVIDERS).flatMap((other) => other.program?.needs(provider, checkout) ?? []);
  return [...new Set(kinds)].filter((kind) => kind !== 'keyring' || process.platform === 'darwin');
}

/**
 * The credential variables to hide from this provider's agent. Without a provider, those to hide from set-up
 * and checks.
 */
export function withheldFrom(spec: Keys, provider?: ProviderSpec, checkout?: string): string[] {
  // If the settings name a key, hide the provider's usual key variables too, so that the CLI cannot prefer
  // them.
  const own = provider && !provider.apiKey ? underlyingProvider(provider).keys(provider) : [];
  const passed = [...own, ...(provider?.passEnv ?? spec.sandbox.passEnv)];
  const clouds = loginVariables(process.env, provider ? loginsOf(provider, checkout) : []);
  return [...new Set([...credentialVariables(spec), ...clouds])].filter((name) => !passed.includes(name));
}

export const unset = (names: readonly string[]): Record<string, undefined> =>
  Object.fromEntries(names.map((name) => [name, undefined]));

/** Describes which account pays for the provider, judging by the settings and the environment. */
export function billingOf(
  spec: Pick<ProviderSpec, 'name' | 'command' | 'model' | 'baseUrl' | 'apiKey'>,
): string | null {
  const provider = underlyingProvider(spec);
  if (spec.apiKey)
    return spec.apiKey === 'azure' ? 'billed to your Azure account' : `billed to the API key ${spec.apiKey}`;
  if (!provider.program && !provider.api) return null;
  const set = provider.keys(spec).filter((name) => process.env[name]);
  // Codex reads OPENAI_API_KEY only when a custom endpoint is set.
  const [variable] = set.filter(
    (name) => spec.baseUrl || provider !== PROVIDERS.codex || name !== 'OPENAI_API_KEY',
  );
  if (!variable && provider === PROVIDERS.opencode) return "billed as opencode's own settings and login say";
  if (!variable)
    return provider.program && `billed to ${provider.program.name}'s own login, usually a subscription`;
  return `billed to the ${/OAUTH|GITHUB/.test(variable) ? 'subscription of' : 'API key in'} ${variable}`;
}
