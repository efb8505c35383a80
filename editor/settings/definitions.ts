// The rows of the Settings list, and the values that each accepts.
import { MOST_AGENTS, MOST_CANDIDATES, type PROVIDER_NAMES } from '../../client/api/format/index.ts';

export type SettingName =
  | 'plan'
  | 'provider'
  | 'model'
  | 'mode'
  | 'iterations'
  | 'parallel'
  | 'candidates'
  | 'maxCost'
  | 'promptFile'
  | 'progressFile';

/** A setting that has no value is left to ralph and `.ralph.toml`. */
export type SettingValues = Partial<Record<SettingName, string>>;

export interface CheckContext {
  values: SettingValues;
  /** What is at a path, which may be relative to the project's folder. */
  kindAt(path: string): 'file' | 'folder' | undefined;
}

export interface SettingDefinition {
  label: string;
  description: string;
  /** What the row shows when there is no value. */
  unset: string;
  /** Every value that is allowed, with a description. */
  choices?: Record<string, string>;
  /** Returns what is wrong with a value, as a sentence. */
  check?(value: string, context: CheckContext): string | undefined;
}

export const checkCount =
  (most?: number) =>
  (value: string): string | undefined =>
    /^[1-9]\d{0,8}$/.test(value) && Number(value) <= (most ?? Number.POSITIVE_INFINITY)
      ? undefined
      : `Enter a whole number${most ? ` from 1 to ${most}` : ', 1 or more'}.`;

export const checkDollars = (value: string): string | undefined =>
  /^\$?\d*\.?\d+$/.test(value) && /[1-9]/.test(value)
    ? undefined
    : 'Enter an amount above zero, such as 20 or 2.50.';

const PROVIDERS: Record<(typeof PROVIDER_NAMES)[number], string> = {
  claude: 'Claude Code',
  codex: 'Codex CLI',
  gemini: 'Gemini CLI',
  opencode: 'opencode',
  copilot: 'GitHub Copilot CLI',
  'copilot-foundry': 'GitHub Copilot CLI with your own model',
  deepseek: "ralph's built-in agent, with DeepSeek's API",
  anthropic: "ralph's built-in agent, with Anthropic's API",
  openai: "ralph's built-in agent, with OpenAI's API",
  'azure-foundry': "ralph's built-in agent, with Azure",
  acp: 'The Agent Client Protocol agent that .ralph.toml names',
  command: 'The shell command that .ralph.toml names',
  ide: "This editor's chat",
};

export const SETTINGS: Record<SettingName, SettingDefinition> = {
  plan: {
    label: 'Plan',
    description: 'The plan file. If empty, ralph looks for one.',
    unset: 'automatic',
    // The plan of Backlog.md is a folder.
    check: (path, { kindAt }) => (kindAt(path) ? undefined : `There is no file ${path}.`),
  },
  provider: {
    label: 'Provider',
    description: 'The agent. By default, the one in .ralph.toml or the first that is installed.',
    unset: 'automatic',
    choices: PROVIDERS,
  },
  model: {
    label: 'Model',
    description: "The model. If empty, .ralph.toml or the provider's default decides.",
    unset: 'default',
    check: (model, { values }) =>
      /\s/.test(model) && values.provider !== 'ide' ? "A model's id has no spaces." : undefined,
  },
  mode: {
    label: 'Mode',
    description: 'Whether an agent plans each task before it is built. By default, .ralph.toml decides.',
    unset: 'default',
    choices: {
      fast: 'Build each task straight away',
      planning: 'First have a read-only agent work out an approach',
    },
  },
  iterations: {
    label: 'Iterations',
    description: 'The maximum number of attempts in a run. If empty, the whole plan runs.',
    unset: 'no limit',
    check: checkCount(),
  },
  parallel: {
    label: 'Parallel agents',
    description: 'How many tasks are built at once. If empty, 1 unless .ralph.toml sets it.',
    unset: 'default',
    check: checkCount(MOST_AGENTS),
  },
  candidates: {
    label: 'Candidates',
    description:
      'How many times each task is built, to land the best. If empty, 1 unless .ralph.toml sets it.',
    unset: 'default',
    check: checkCount(MOST_CANDIDATES),
  },
  maxCost: {
    label: 'Budget',
    description:
      'The most that a run may cost, in US dollars. If empty, no limit unless .ralph.toml sets one.',
    unset: 'default',
    check: checkDollars,
  },
  promptFile: {
    label: 'Prompt file',
    description:
      'A file of instructions for every prompt. If empty, .ralph/prompt.md unless .ralph.toml sets it.',
    unset: 'default',
    check: (path, { kindAt }) => (kindAt(path) === 'file' ? undefined : `There is no file ${path}.`),
  },
  progressFile: {
    label: 'Progress file',
    description:
      'The log of finished tasks, for a plan of "## Task N:" headings. If empty, progress.txt unless .ralph.toml sets it.',
    unset: 'default',
    check(path, { kindAt }) {
      const folder = path.replace(/[^/]*$/, '') || '.';
      if (kindAt(path) === 'folder') return `${path} is a folder.`;
      return kindAt(folder) === 'folder' ? undefined : `There is no folder ${folder}.`;
    },
  },
};

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

/** These are also editor settings, under `ralph.`. */
export const CONFIGURABLE: SettingName[] = ['plan', 'provider', 'model', 'iterations'];

export function problemWith(name: SettingName, value: string, context: CheckContext): string | undefined {
  const { choices, check } = SETTINGS[name];
  if (value === '') return undefined;
  if (choices && !Object.hasOwn(choices, value)) return `Choose one of ${Object.keys(choices).join(', ')}.`;
  return check?.(value, context);
}

/** The values that were chosen in the Settings list. `over` is the editor's setting at the time of the choice. */
export type Choices = Partial<Record<SettingName, { value: string; over: string }>>;

/** A choice in the list applies until the editor's setting of the same name changes. */
export function valuesOf(choices: Choices, configured: (name: SettingName) => string): SettingValues {
  return Object.fromEntries(
    SETTING_NAMES.flatMap((name) => {
      const choice = choices[name];
      const value = choice?.over === configured(name) ? choice.value : configured(name);
      return value ? [[name, value]] : [];
    }),
  );
}
