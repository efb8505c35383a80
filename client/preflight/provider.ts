import { join, relative } from 'node:path';
import { PROVIDERS } from '../../activities/providers/index.ts';
import { PROVIDER_NAMES, type ProviderName } from '../../domain/agent.ts';
import type { Budget } from '../../domain/budget.ts';
import { UserError } from '../../domain/errors.ts';
import type { ProviderSpec, RunSpec } from '../../domain/run-spec.ts';
import { resolveKey } from '../../workspace/api-key.ts';
import { findProgram } from '../../workspace/programs.ts';
import type { ProjectFiles } from '../../workspace/toolchain.ts';
import type { Project } from '../project.ts';
import { firstProgram, requireProgram, requireSyntax } from './commands.ts';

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

/** The provider to use, and then its fallbacks. */
export async function chooseProviders(project: Project, files: ProjectFiles): Promise<RunSpec['providers']> {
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
      : PROVIDER_NAMES.find((candidate) => locateProvider(project, candidate)));
  if (!name) {
    throw new UserError(
      'No coding agent is installed: there is no claude, codex, gemini, opencode or copilot on PATH.',
      `Install one (\`${PROVIDERS.claude.program?.install}\`), give your own with --agent-command, or try \`ralph demo\`.`,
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

/** A cap on what cannot be counted would never be reached. */
export function requireCountable(
  providers: readonly ProviderSpec[],
  { costUsd, tokens }: Partial<Budget>,
): void {
  for (const { name } of providers) {
    const { reports } = PROVIDERS[name];
    const unknown = costUsd && !reports.cost ? 'cost' : tokens && !reports.tokens ? 'tokens' : undefined;
    if (!unknown) continue;
    throw new UserError(
      `The provider ${name} does not report its ${unknown}, so --max-${unknown} (max_${unknown}) cannot be kept to.`,
      `Use ${reports.tokens ? '--max-tokens, ' : ''}--max-time or -n instead.`,
    );
  }
}

async function specOf(
  project: Project,
  files: ProjectFiles,
  name: ProviderName,
  model?: string,
): Promise<ProviderSpec> {
  const { defaults, providers } = project.settings;
  const own = providers[name];
  const { program } = PROVIDERS[name];
  const command = program
    ? locateProvider(project, name)
    : await checkedCommand(project, files, own?.command ?? providers.command?.command);
  if (!command) {
    throw new UserError(
      `The provider ${name} needs ${own?.command ?? program?.name}, which is not installed or not on PATH.`,
      `Install it with \`${program?.install}\`, or choose another with --provider.`,
    );
  }
  const spec = {
    ...{ name, command },
    model: model ?? own?.model ?? null,
    effort: own?.effort ?? null,
    maxTurns: own?.max_turns ?? null,
    baseUrl: own?.base_url ?? null,
    mode: own?.mode ?? null,
    apiVersion: own?.api_version ?? null,
    apiKey: own?.api_key ?? null,
    passEnv: own?.pass_env ?? [],
    bypassPermissions: defaults.bypass_permissions,
  };
  const fault = faultOf(spec);
  if (fault)
    throw new UserError(
      `The provider ${name} ${fault}.`,
      `Correct [providers.${name}] in the settings; see \`ralph help providers\`.`,
    );
  if (spec.apiKey) await resolveKey(spec.apiKey);
  return spec;
}

/** A setting that would have no effect is refused, so that nobody relies on it. */
function faultOf({
  name,
  model,
  effort,
  maxTurns,
  baseUrl,
  mode,
  apiVersion,
  apiKey,
}: ProviderSpec): string | false {
  const { offers, program } = PROVIDERS[name];
  const isCopilot = program?.name === 'copilot';
  if (effort && !offers.effort) return 'has no `effort`';
  if (maxTurns && !offers.turns) return 'has no `max_turns`';
  if (baseUrl && !program) return 'has no `base_url`';
  if ((mode || apiVersion) && !isCopilot) return 'has no `mode` or `api_version`';
  if (name === 'copilot-foundry' && !baseUrl)
    return 'needs `base_url`, such as https://RESOURCE.openai.azure.com';
  if (apiKey === 'azure' && program && !baseUrl) return 'needs `base_url` to use an Azure token';
  if (name === 'opencode' && apiKey && !model) return 'needs `model` to tell whose `api_key` that is';
  return !!baseUrl && !model && (isCopilot || name === 'opencode') && 'needs `model` beside `base_url`';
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
