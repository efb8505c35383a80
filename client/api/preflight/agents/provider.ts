import { join, relative } from 'node:path';
import { hasPrice } from '../../../../activities/agents/prices.ts';
import { PROVIDERS } from '../../../../activities/agents/providers/index.ts';
import { modelOf } from '../../../../activities/agents/transcripts/priced-reader.ts';
import { PROVIDER_NAMES, type ProviderName } from '../../../../domain/agent/provider.ts';
import type { Settings } from '../../../../domain/config/settings.ts';
import { UserError } from '../../../../domain/errors.ts';
import type { ProviderSpec, RunSpec } from '../../../../domain/run/spec.ts';
import type { Budget } from '../../../../domain/run/spending/budget.ts';
import { oneLine } from '../../../../domain/text.ts';
import { resolveKey } from '../../../../workspace/config/api-key.ts';
import { findProgram } from '../../../../workspace/process/programs.ts';
import type { ProjectFiles } from '../../../../workspace/toolchains/folder.ts';
import type { Project } from '../../plan/project.ts';
import { firstProgram, requireProgram, requireSyntax } from '../commands.ts';

/** The full path of a provider's program, if it is installed. */
export function locateProvider(
  { settings, dir }: Pick<Project, 'settings' | 'dir'>,
  name: ProviderName,
): string | undefined {
  const { program } = PROVIDERS[name];
  return program
    ? findProgram(settings.providers[name]?.command ?? program.name, process.env, dir)
    : undefined;
}

/**
 * The API that the built-in agent uses by default. An API configured in the settings takes priority over one
 * that only has a key in the environment.
 */
export function firstApi({ providers }: Settings): ProviderName | undefined {
  const apis = PROVIDER_NAMES.filter((name) => PROVIDERS[name].api);
  return (
    apis.find((name) => providers[name]?.api_key ?? providers[name]?.base_url) ??
    apis.find((name) => PROVIDERS[name].api?.model && process.env[keyVariableOf(name)]?.trim())
  );
}

const keyVariableOf = (name: ProviderName): string =>
  PROVIDERS[name].keys({ model: null, baseUrl: null, apiKey: null })[0] ?? '';

/** The provider to use, and then its fallbacks. A job, such as a review, needs one even if the plan is done. */
export async function chooseProviders(
  project: Project,
  files: ProjectFiles,
  isJob = true,
): Promise<RunSpec['providers']> {
  const { defaults, providers } = project.settings;
  const name =
    defaults.provider ??
    (providers.command?.command &&
    ![
      ...defaults.fallback,
      project.settings.review.provider,
      ...Object.values(project.settings.crew).map(({ provider }) => provider),
    ].includes('command')
      ? 'command'
      : (PROVIDER_NAMES.find((candidate) => locateProvider(project, candidate)) ??
        firstApi(project.settings)));
  if (!name) {
    const { tasks } = project.plan;
    if (!isJob && tasks.length > 0 && tasks.every(({ status }) => status === 'done' || status === 'skipped'))
      throw new UserError(
        `The plan is done: ${project.name} has no open task.`,
        'Add one with `ralph task add`. To check the finished work again, install an agent or give --agent-command.',
      );
    throw new UserError(
      'No coding agent is installed: there is no claude, codex, gemini, opencode or copilot on PATH.',
      `Install one (\`${PROVIDERS.claude.program?.install}\`), set a key such as DEEPSEEK_API_KEY for the built-in agent, give your own with --agent-command, or try \`ralph demo\`.`,
    );
  }
  const first = await specOf(project, files, name, defaults.model);
  const others = [...new Set(defaults.fallback)].filter((other) => other !== name);
  return [first, ...(await Promise.all(others.map((other) => specOf(project, files, other))))];
}

export async function chooseReviewer(
  project: Project,
  files: ProjectFiles,
  builder: ProviderSpec,
): Promise<ProviderSpec | null> {
  const { provider, model } = project.settings.review;
  if (provider === undefined && model === undefined) return null;
  const spec =
    provider === undefined || provider === builder.name
      ? builder
      : await specOf(project, files, provider, model);
  return { ...spec, model: model ?? spec.model };
}

export async function chooseCrews(
  project: Project,
  files: ProjectFiles,
  first: ProviderSpec,
): Promise<RunSpec['crews']> {
  const crews = Object.entries(project.settings.crew).map(
    async ([name, { provider, model, instructions = '' }]) => {
      const spec =
        provider === undefined || provider === first.name
          ? first
          : await specOf(project, files, provider, model);
      return [
        name,
        { instructions, provider: provider || model ? { ...spec, model: model ?? spec.model } : null },
      ];
    },
  );
  return Object.fromEntries(await Promise.all(crews));
}

/** Refuses a cost or token budget that could never be enforced, because a provider's spending would be unknown. */
export function requireCountable(
  providers: readonly ProviderSpec[],
  { costUsd, tokens }: Partial<Budget>,
  tiers: RunSpec['tiers'] = {},
): void {
  const [first] = providers;
  const tiered = Object.values(tiers).flatMap((tier) =>
    first && tier?.model ? { ...first, model: tier.model } : [],
  );
  // An editor's chat is exempt, because ralph does not pay for it.
  for (const provider of [...providers, ...tiered].filter(({ name }) => name !== 'ide')) {
    const { reports } = PROVIDERS[provider.name];
    const unknown = costUsd ? 'cost' : 'tokens';
    if ((costUsd || tokens) && !reports.tokens)
      throw new UserError(
        `The provider ${provider.name} does not report its ${unknown}, so --max-${unknown} (max_${unknown}) cannot be enforced.`,
        'Limit the run with --max-time instead.',
      );
    if (costUsd && !reports.cost) requirePrice(provider);
  }
}

function requirePrice(provider: ProviderSpec): void {
  const { name, reasoningModel } = provider;
  const { modelAliases } = PROVIDERS[name];
  // A CLI that chooses its own model chooses one of its vendor's, and names it when it ends.
  const unpriced = [modelOf(provider), reasoningModel].find(
    (model) => model && !modelAliases?.test(model) && !hasPrice({ ...provider, model }),
  );
  if (unpriced)
    throw new UserError(
      `The provider ${name} reports only tokens, and ralph has no price for the model ${oneLine(unpriced, 80)}, so --max-cost (max_cost) cannot be enforced.`,
      `Set \`price = { input = 3, output = 15 }\` under [providers.${name}], in US dollars per million tokens, or use --max-tokens or --max-time instead.`,
    );
}

async function specOf(
  project: Project,
  files: ProjectFiles,
  name: ProviderName,
  model?: string,
): Promise<ProviderSpec> {
  const { providers } = project.settings;
  const own = providers[name];
  const { program, invoke } = PROVIDERS[name];
  if (!invoke) return providerSpec(project.settings, name, '', model);
  const command = program
    ? locateProvider(project, name)
    : await checkedCommand(project, files, own?.command ?? providers.command?.command);
  if (!command) {
    throw new UserError(
      `The provider ${name} needs ${own?.command ?? program?.name}, which is not installed or not on PATH.`,
      `Install it with \`${program?.install}\`, or choose another with --provider.`,
    );
  }
  return providerSpec(project.settings, name, command, model);
}

export async function providerSpec(
  { defaults, providers }: Settings,
  name: ProviderName,
  command: string,
  model?: string,
): Promise<ProviderSpec> {
  const own = providers[name];
  const { api } = PROVIDERS[name];
  const spec = {
    name,
    command,
    model: model ?? own?.model ?? api?.model ?? null,
    contextTokens: own?.context_tokens ?? null,
    reasoningModel: own?.reasoning_model ?? null,
    price: own?.price ?? null,
    effort: own?.effort ?? null,
    maxTurns: own?.max_turns ?? null,
    baseUrl: own?.base_url ?? null,
    mode: own?.mode ?? null,
    apiVersion: own?.api_version ?? null,
    apiKey: own?.api_key ?? null,
    passEnv: own?.pass_env ?? [],
    bypassPermissions: defaults.bypass_permissions,
  };
  const fault = settingsProblem(spec);
  if (fault)
    throw new UserError(
      `The provider ${name} ${fault}.`,
      `Correct [providers.${name}] in the settings; see \`ralph help providers\`.`,
    );
  if (spec.apiKey) await resolveKey(spec.apiKey);
  else if (api && !process.env[keyVariableOf(name)]?.trim() && !(name === 'openai' && spec.baseUrl))
    throw new UserError(
      `The provider ${name} needs a key, and ${keyVariableOf(name)} is not set.`,
      `Set it, or say where the key is with api_key under [providers.${name}].`,
    );
  return spec;
}

/**
 * Describes what is wrong with a provider's settings, if anything. A setting that would have no effect is an
 * error, so that nobody relies on it.
 */
function settingsProblem(spec: ProviderSpec): string | false {
  const { name, model, baseUrl, mode, apiVersion, apiKey } = spec;
  const { offers, reports, program, api } = PROVIDERS[name];
  const isCopilot = program?.name === 'copilot';
  const onAzure = name === 'copilot-foundry' || name === 'azure-foundry';
  if (spec.effort && !offers.effort) return 'has no `effort`';
  if (spec.maxTurns && !offers.turns) return 'has no `max_turns`';
  if (baseUrl && !program && !api) return 'has no `base_url`';
  if (mode && (mode === 'responses' ? !['openai', 'azure-foundry'].includes(name) : !isCopilot))
    return `has no mode "${mode}"`;
  if (apiVersion && !isCopilot && !onAzure) return 'has no `api_version`';
  if (!api && (spec.contextTokens || spec.reasoningModel))
    return 'has no `context_tokens` or `reasoning_model`';
  if (spec.price && !reports.tokens) return 'reports no tokens, so it has no `price`';
  if (!onAzure && (mode || apiVersion) && !baseUrl)
    return 'needs `base_url` when `mode` or `api_version` is set';
  if (onAzure && !baseUrl) return 'needs `base_url`, such as https://RESOURCE.openai.azure.com';
  if (apiKey === 'azure' && (program || api) && !baseUrl) return 'needs `base_url` to use an Azure token';
  if (name === 'opencode' && apiKey && !model)
    return 'needs `model`, which says which service the `api_key` is for';
  return (
    !!baseUrl &&
    !model &&
    (isCopilot || onAzure || name === 'opencode') &&
    'needs `model` when `base_url` is set'
  );
}

async function checkedCommand(
  { root, dir }: Project,
  files: ProjectFiles,
  command: string | undefined,
): Promise<string> {
  if (!command?.trim())
    throw new UserError('That provider has no command.', 'Give one with --agent-command.');
  await requireSyntax(new Map([[command, 'The agent command']]));
  await requireProgram(command, 'The agent command');
  const program = firstProgram(command) ?? '';
  const path = relative(root, join(dir, program));
  if (
    /^[^/]+\//.test(program) &&
    !program.includes('node_modules/') &&
    !program.includes('venv/') &&
    !files.has(path)
  ) {
    throw new UserError(
      `The agent command runs ${program}, which is not committed, and agents run in a worktree of their own.`,
      'Commit it, or give its full path.',
    );
  }
  return command;
}
