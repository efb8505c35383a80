// How each setting of Ralphdex, Ralphie and the Antigravity loop translates into ralph's settings.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PROVIDER_NAMES } from '../../domain/agent/provider.ts';
import { TIERS } from '../../domain/attempt/memory.ts';

/** ralph's settings by their dotted names, or the reason why the value is not imported. */
export type Translation = Record<string, unknown> | string;
type Rules = Record<string, (value: unknown) => Translation>;
/** Returns the value of another of the tool's settings. */
type Lookup = (key: string) => unknown;

const to =
  (name: string, convert = (value: unknown): unknown => value) =>
  (value: unknown): Translation => ({ [name]: convert(value) });

const providerOf = (name: unknown): unknown => (name === 'copilot-byok' ? 'copilot-foundry' : name);

function azureRules(lookUp: Lookup): Rules {
  const table = 'providers.azure-foundry';
  const authMode = lookUp('azureFoundry.auth.mode') ?? 'az-bearer';
  const keyVariable = lookUp('azureFoundry.auth.apiKeyEnvVar');
  const useKeyring = 'store the key with `ralph secret set NAME`, and set `api_key = "keyring:NAME"`';
  return {
    'azureFoundry.endpointUrl': (url) => {
      const deployment = /\/deployments\/([^/?]+)/.exec(String(url))?.[1];
      return {
        [`${table}.base_url`]: String(url).replace(/(?<!\/)\/(?:openai|models)(?:[/?].*)?$|\/?\?.*/, ''),
        ...(deployment && !lookUp('azureFoundry.modelDeployment') && { [`${table}.model`]: deployment }),
        ...(authMode === 'az-bearer' && { [`${table}.api_key`]: 'azure' }),
      };
    },
    'azureFoundry.modelDeployment': to(`${table}.model`),
    'azureFoundry.apiVersion': to(`${table}.api_version`),
    'azureFoundry.auth.mode': (mode) => {
      if (mode === 'vscode-secret') return useKeyring;
      return {
        [`${table}.api_key`]: mode === 'az-bearer' ? 'azure' : `env:${keyVariable ?? 'AZURE_API_KEY'}`,
      };
    },
    'azureFoundry.auth.apiKeyEnvVar': (name) =>
      authMode === 'env-api-key' ? { [`${table}.api_key`]: `env:${name}` } : 'auth.mode does not use it',
    'azureFoundry.auth.secretStorageKey': () => useKeyring,
    'azureFoundry.auth.tenantId': () => 'set the variable AZURE_TENANT_ID',
  };
}

function copilotRules(lookUp: Lookup): Rules {
  const table = 'providers.copilot-foundry';
  return {
    'copilotFoundry.commandPath': to(`${table}.command`),
    'copilotFoundry.providerType': to(`${table}.mode`),
    'copilotFoundry.baseUrlOverride': to(`${table}.base_url`),
    'copilotFoundry.azure.resourceName': (name) =>
      lookUp('copilotFoundry.baseUrlOverride')
        ? 'baseUrlOverride replaces it'
        : { [`${table}.base_url`]: `https://${name}.openai.azure.com` },
    'copilotFoundry.azure.deployment': to(`${table}.model`),
    'copilotFoundry.model': (model) =>
      lookUp('copilotFoundry.azure.deployment')
        ? 'azure.deployment replaces it'
        : { [`${table}.model`]: model },
    'copilotFoundry.requiredApiKeyEnvVar': to(`${table}.api_key`, (name) => `env:${name}`),
  };
}

function tierRules(lookUp: Lookup, provider: unknown): Rules {
  const isOff = (lookUp('enableModelTiering') ?? lookUp('modelTiering.enabled')) === false;
  const entries = TIERS.flatMap((tier) => {
    const key = `modelTiering.${tier}`;
    const tierProvider = providerOf(lookUp(`${key}.provider`) ?? provider);
    const rule = (model: unknown): Translation => {
      if (isOff) return 'model tiering is turned off';
      if (tierProvider !== provider) return `ralph's tiers use only the main provider, ${provider}`;
      return { [`tiers.${tier}.model`]: model };
    };
    // A tier's provider needs no setting, because it is either the main provider or not imported.
    return [
      ...[key, `${key}.model`, `${key}Model`].map((name) => [name, rule]),
      [`${key}.provider`, () => ({})],
    ];
  });
  return {
    ...Object.fromEntries(entries),
    enableModelTiering: () => ({}),
    'modelTiering.enabled': () => ({}),
  };
}

/** Translates a model's name in Antigravity's menu, such as "Claude Sonnet 4.5 (Thinking)", for the vendor's CLI. */
function antigravityModel(label: unknown, namesProvider: boolean): Translation {
  const [, family, version = ''] = /^Claude (\w+) ([\d.]+)/.exec(String(label)) ?? [];
  // Gemini's ids cannot be derived from the names, so use the CLI's aliases.
  const alias = /^Gemini [\d.]+ (Flash|Pro)\b/.exec(String(label))?.[1];
  const model = family ? `claude-${family}-${version.replace('.', '-')}` : alias;
  if (!model) return `no agent CLI offers ${JSON.stringify(label)}`;
  const provider = family ? 'claude' : 'gemini';
  return {
    ...(!namesProvider && { 'defaults.provider': provider }),
    [`providers.${provider}.model`]: model.toLowerCase(),
  };
}

/** The rule for each key. A rule that returns no settings marks a key that another rule takes into account. */
export function translationRules(dir: string, lookUp: Lookup): Rules {
  const named = providerOf(lookUp('cliProvider') ?? lookUp('harness'));
  const provider = PROVIDER_NAMES.find((name) => name === (named ?? 'claude'));
  const existing = (value: unknown): unknown =>
    typeof value === 'string' && existsSync(join(dir, value)) ? value : undefined;
  const hasDeployment =
    provider === 'azure-foundry'
      ? lookUp('azureFoundry.modelDeployment') ||
        /\/deployments\//.test(`${lookUp('azureFoundry.endpointUrl')}`)
      : provider === 'copilot-foundry' &&
        (lookUp('copilotFoundry.azure.deployment') || lookUp('copilotFoundry.model'));
  return {
    cliProvider: to('defaults.provider', providerOf),
    harness: to('defaults.provider'),
    model: hasDeployment ? () => 'the deployment replaces it' : to(`providers.${provider}.model`),
    ...Object.fromEntries(
      PROVIDER_NAMES.map((name) => [`${name}CommandPath`, to(`providers.${name}.command`)]),
    ),
    ...azureRules(lookUp),
    ...copilotRules(lookUp),
    ...tierRules(lookUp, provider),
    agentCount: to('defaults.parallel'),
    validationCommandOverride: to('defaults.verify'),
    maxRecoveryAttempts: to('defaults.max_attempts'),
    cliExecutionTimeoutMs: to('timeouts.agent', (ms) => `${Number(ms) / 1000}s`),
    memoryStrategy: to('memory.strategy'),
    memoryWindowSize: to('memory.window'),
    reasoningEffort: to(`providers.${provider === 'gemini' ? 'codex' : provider}.effort`),
    claudeMaxTurns: to('providers.claude.max_turns'),
    autonomyMode: to('defaults.autonomous', (mode) => mode === 'autonomous'),
    failureDiagnostics: to('defaults.diagnose', (mode) => mode !== 'off'),
    'hooks.beforeIteration': to('hooks.before_iteration'),
    'hooks.afterIteration': to('hooks.after_iteration'),
    'hooks.onTaskComplete': to('hooks.task_done'),
    'hooks.onFailure': to('hooks.failure'),
    'hooks.onStop': to('hooks.stop'),
    ralphTaskFilePath: to('defaults.plan', existing),
    taskFile: to('defaults.plan', existing),
    progressFile: to('defaults.progress_file'),
    promptFile: to('defaults.prompt_file', existing),
    defaultModel: (label) => antigravityModel(label, named !== undefined),
    defaultMode: to('defaults.plan_first', (mode) => mode === 'Planning'),
    'minimum coverage': to('gates.coverage'),
    ralphIterationCap: () => 'use `ralph run -n N`',
    maxIterations: () => 'use `ralph run -n N`',
    claudePermissionMode: () => 'see `bypass_permissions`',
    sandboxMode: () => 'see `bypass_permissions`',
    scmStrategy: () => 'ralph always commits each task',
  };
}
