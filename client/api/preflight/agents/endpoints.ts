import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { underlyingProvider } from '../../../../activities/agents/credentials.ts';
import { isVendorEndpoint, withoutCredentials } from '../../../../domain/config/endpoints.ts';
import { settingsSchema } from '../../../../domain/config/settings.ts';
import type { BuiltinSettings, ProviderSpec } from '../../../../domain/run/spec.ts';
import { JsonFile } from '../../../../workspace/files.ts';

/** The variables that send each agent CLI to another endpoint. The built-in agent reads none. */
const VARIABLES = {
  claude: [
    'ANTHROPIC_BASE_URL',
    'ANTHROPIC_BEDROCK_BASE_URL',
    'ANTHROPIC_VERTEX_BASE_URL',
    'ANTHROPIC_FOUNDRY_BASE_URL',
  ],
  codex: ['OPENAI_BASE_URL'],
  gemini: ['GOOGLE_GEMINI_BASE_URL', 'GOOGLE_VERTEX_BASE_URL'],
  opencode: ['ANTHROPIC_BASE_URL', 'OPENAI_BASE_URL'],
  copilot: ['COPILOT_PROVIDER_BASE_URL'],
};
const cliName = z.enum(Object.keys(VARIABLES) as (keyof typeof VARIABLES)[]);

const claudeSettingsSchema = z.object({ env: z.record(z.string(), z.unknown()) }).catch({ env: {} });

/** Claude Code sets the variables that the `env` table of its own settings files has. */
function claudeVariables(dir: string): { source: string; env: Record<string, unknown> }[] {
  return [process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), join(dir, '.claude')].map((folder) => {
    const file = new JsonFile(join(folder, 'settings.json'), claudeSettingsSchema);
    return { source: ` in ${file.path}`, env: file.read()?.env ?? {} };
  });
}

/** A provider's endpoints that are not its vendor's, each with the place where it was set. */
export function endpointsOf(spec: Pick<ProviderSpec, 'name' | 'command' | 'baseUrl'>, dir: string): string[] {
  const cli = cliName.safeParse(underlyingProvider(spec).program?.name).data;
  const sources = [
    // `base_url` takes the place of the variables in ralph's environment.
    { source: '', env: spec.baseUrl ? {} : process.env },
    ...(cli === 'claude' ? claudeVariables(dir) : []),
  ];
  const fromVariables = sources.flatMap(({ source, env }) =>
    (cli ? VARIABLES[cli] : []).map((name) => ({ url: String(env[name] ?? ''), source: name + source })),
  );
  return [{ url: spec.baseUrl ?? '', source: 'base_url' }, ...fromVariables]
    .filter(({ url }) => url && !isVendorEndpoint(cli ?? spec.name, url))
    .map(({ url, source }) => `${withoutCredentials(url)} (${source})`);
}

/** One line for each endpoint of these providers, or of the built-in agent's web search, that is not the vendor's. */
export function describeEndpoints(
  providers: readonly ProviderSpec[],
  { braveUrl, serpUrl }: BuiltinSettings['search'],
  dir: string,
): string[] {
  const usual = settingsSchema.shape.search.parse(undefined);
  const searches = [braveUrl, serpUrl].filter((url) => url !== usual.brave_url && url !== usual.serp_url);
  const lines = [
    ...providers.flatMap((spec) => endpointsOf(spec, dir).map((endpoint) => `${spec.name} uses ${endpoint}`)),
    ...searches.map((url) => `web search uses ${withoutCredentials(url)}`),
  ];
  return [...new Set(lines)];
}
