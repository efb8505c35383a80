// The schema of the settings files. docs/settings.md and docs/settings.schema.json are generated from it.
import * as z from 'zod';
import { PROVIDER_NAMES } from '../agent/provider.ts';
import { STRATEGIES, TIERS } from '../attempt/memory.ts';
import { MOST_CANDIDATES } from '../candidates/start.ts';
import { HOOKS } from '../run/hooks.ts';
import { MOST_AGENTS } from '../run/state.ts';
import { DURATION, durationMs } from './duration.ts';

const A_DURATION = 'must be a duration with a unit, such as "90s", "30m" or "2h"';

const text = z.string('must be a string');
const duration = z
  .string(A_DURATION)
  .regex(DURATION, A_DURATION)
  .refine((value) => durationMs(value) !== 0, 'must be longer than zero');
const A_COUNT = 'must be a whole number from 1 to 100';

const SOME_AGENTS = `must be a whole number from 1 to ${MOST_AGENTS}`;
const agents = z.int(SOME_AGENTS).min(1, SOME_AGENTS).max(MOST_AGENTS, SOME_AGENTS);

const SOME_CANDIDATES = `must be a whole number from 1 to ${MOST_CANDIDATES}`;

const AN_AMOUNT = 'must be a number above zero';
const amount = z.int(AN_AMOUNT).positive(AN_AMOUNT);
const flag = z.boolean('must be true or false');
const url = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const providerName = z.enum(PROVIDER_NAMES, `must be one of ${PROVIDER_NAMES.join(', ')}`);

const defaults = z.strictObject({
  provider: providerName
    .optional()
    .describe(
      'The agent to use. Unset: the first CLI that is installed, or else the first API that has a key.',
    ),
  model: text
    .optional()
    .describe("The main provider's model. Overrides `model` in the provider's own table."),
  fallback: z
    .array(providerName, 'must be a list of providers, such as ["codex"]')
    .default([])
    .describe('Providers to use, in this order, while the main provider is rate-limited or down.'),
  plan: text
    .optional()
    .describe('The plan file, relative to the project folder. Unset: found in the usual locations.'),
  progress_file: text
    .optional()
    .describe(
      'For a plan of `## Task N:` headings, the log of task statuses. Unset: progress.txt next to the plan.',
    ),
  verify: text
    .optional()
    .describe(
      'The project check, a shell command. Unset: detected, even if it first appears during a run. Empty: none.',
    ),
  setup: text
    .optional()
    .describe(
      'The command that prepares a worktree. It runs again when a lockfile changes. Unset: detected. Empty: none.',
    ),
  commit_template: text
    .regex(
      /^(?:[^{}\n]|\{(?:id|title|type)\})+$/,
      'must be one line, whose only fields are {id}, {title} and {type}',
    )
    .optional()
    .describe(
      "The subject of every commit, with the fields `{id}`, `{title}` and `{type}`. Unset: the project's style.",
    ),
  max_attempts: z
    .int(A_COUNT)
    .min(1, A_COUNT)
    .max(100, A_COUNT)
    .default(3)
    .describe('How many attempts a task gets before it is set aside.'),
  parallel: agents.default(1).describe('How many agents work at once.'),
  candidates: z
    .int(SOME_CANDIDATES)
    .min(1, SOME_CANDIDATES)
    .max(MOST_CANDIDATES, SOME_CANDIDATES)
    .default(1)
    .describe('How many candidates an attempt builds at once. Only one of them lands.'),
  candidates_on: z
    .enum(['every_attempt', 'last_attempt'], 'must be "every_attempt" or "last_attempt"')
    .default('every_attempt')
    .describe(
      'Which attempts build several candidates: `every_attempt`, or only the `last_attempt` of a task.',
    ),
  max_checks: agents.optional().describe('How many checks may run at once. Unset: one for each agent.'),
  max_cost: z
    .number(AN_AMOUNT)
    .positive(AN_AMOUNT)
    .optional()
    .describe('The most that a run may cost, in US dollars.'),
  max_tokens: amount.optional().describe('The most tokens that a run may use, cached ones included.'),
  max_time: duration.optional().describe('The longest that a run may take, not counting waits for you.'),
  max_turns: amount
    .default(200)
    .describe(
      'The most turns that the built-in agent may take for one attempt or request. Unless it is set, a request to `ralph agent` has 30.',
    ),
  diagnose: flag.default(true).describe('Runs a read-only agent to diagnose a task that keeps failing.'),
  plan_first: flag
    .default(false)
    .describe("Runs a read-only agent to plan an approach before a task's first attempt."),
  autonomous: flag.default(false).describe('Applies remedies that change the plan without `ralph approve`.'),
  keep_runs: amount.default(25).describe('How many runs keep their folder in .ralph/history.'),
  prompt_file: text
    .optional()
    .describe('Your standing instructions, added to every prompt. Unset: .ralph/prompt.md if it exists.'),
  bypass_permissions: flag
    .default(false)
    .describe("Turns off the agent CLI's own permission checks and sandbox."),
});

const timeouts = z.strictObject({
  agent: duration.default('60m').describe('The longest that one attempt of an agent may run.'),
  idle: duration.default('20m').describe('The longest that an agent may run without printing anything.'),
  after_result: duration
    .default('10s')
    .describe('How long an agent may keep running after its final result.'),
  check: duration.default('20m').describe('The longest that a check, or a commit with its hooks, may run.'),
  setup: duration.default('20m').describe('The longest that the set-up command may run.'),
  hook: duration.default('30s').describe('The longest that a hook may run.'),
});

const patterns = z.array(text, 'must be a list of patterns, such as ["docs/"]').default([]);
const A_PERCENTAGE = 'must be a percentage from 1 to 100';

const gates = z.strictObject({
  tests: flag.default(true).describe('Guards existing tests, snapshots, check settings and installed tools.'),
  protected: patterns.describe(
    "Files that no task may change, in addition to ralph's settings and prompts; in .gitignore syntax.",
  ),
  fixtures: patterns.describe('Files that may look like secrets, or be large; in .gitignore syntax.'),
  max_file_mb: z
    .number(AN_AMOUNT)
    .positive(AN_AMOUNT)
    .default(5)
    .describe('The largest file that a task may add.'),
  coverage: z
    .number(A_PERCENTAGE)
    .min(1, A_PERCENTAGE)
    .max(100, A_PERCENTAGE)
    .optional()
    .describe('The minimum percentage of lines that the checks must cover.'),
  coverage_report: text
    .optional()
    .describe('The coverage report that the checks write. Unset: found in the usual locations.'),
});

const review = z.strictObject({
  enabled: flag
    .default(true)
    .describe(
      "Has a reviewer decide on each task that its own check does not prove. If false, such a task lands as unproved, and `each` has no effect. A pipeline's branch review runs either way.",
    ),
  provider: providerName.optional().describe('The provider that reviews. Unset: the one that builds.'),
  model: text.optional().describe('The model that reviews.'),
  each: flag.default(false).describe('Reviews every task before it lands.'),
});

const rounds = z
  .int('must be a whole number from 0 to 10')
  .min(0, 'must be a whole number from 0 to 10')
  .max(10, 'must be a whole number from 0 to 10');

const pipeline = z.strictObject({
  fix_rounds: rounds.default(2).describe("The most rounds of fixing a branch review's P1 findings."),
  refills: rounds
    .default(2)
    .describe(
      'How many times an autonomous pipeline may add tasks for parts of the PRD that are not built yet.',
    ),
  approve_push: flag.default(false).describe('Waits for `ralph approve` before pushing.'),
  remote: text
    .optional()
    .describe(
      'Where to push and to open pull requests. Unset: where git pushes the base branch, and the remote that it tracks.',
    ),
});

const github = z.strictObject({
  api_url: url
    .optional()
    .describe("The API of a GitHub Enterprise server. Unset: GITHUB_API_URL, or github.com's."),
  repository: text
    .regex(/^[\w.-]+\/[\w.-]+$/, 'must be like "owner/name"')
    .optional()
    .describe("The repository, as owner/name. Unset: read from the remote's URL."),
  poll: duration.default('30s').describe('How often ralph asks GitHub about a pull request or the backlog.'),
  bots: z
    .array(text, 'must be a list of logins, such as ["my-reviewer[bot]"]')
    .default([])
    .describe('Bots whose comments agents may read, like those of people with write permission.'),
  ci_rounds: rounds
    .default(3)
    .describe(
      "The most rounds of repairing a pull request's CI, and the most rounds of resolving its conflicts.",
    ),
  review_rounds: rounds.default(3).describe("The most rounds of answering a pull request's comments."),
});

const memory = z.strictObject({
  strategy: z
    .enum(STRATEGIES, `must be one of ${STRATEGIES.join(', ')}`)
    .default('sliding-window')
    .describe('What the builder is told about earlier tasks.'),
  window: z
    .int(A_COUNT)
    .min(1, A_COUNT)
    .max(100, A_COUNT)
    .default(10)
    .describe('How many recent entries of the progress log a prompt includes.'),
  prompt_tokens: amount
    .default(12_000)
    .describe('The size limit of a build prompt, in tokens of four characters each.'),
  learnings: flag
    .default(true)
    .describe('Saves a learning when a task fails and then passes, and adds it to later prompts.'),
});

const effort = text
  .regex(/^[a-z]+$/, 'must be a word such as low, medium or high')
  .optional()
  .describe('The reasoning effort, such as low, medium or high.');
const tier = z.strictObject({
  model: text.optional().describe("The main provider's model for tasks of this tier."),
  effort,
});
const crew = z.strictObject({
  provider: providerName.optional().describe("The provider that builds this crew's tasks."),
  model: text.optional().describe('The model for this crew.'),
  instructions: text.optional().describe('Text added to the prompts of this crew.'),
});

const hooks = z.strictObject(
  Object.fromEntries(Object.entries(HOOKS).map(([name, when]) => [name, text.optional().describe(when)])),
);

const notify = z.strictObject({
  desktop: flag
    .default(true)
    .describe('Shows a desktop notification when a run ends, waits or sets a task aside.'),
  webhook: url.optional().describe('Posts the same notifications to this URL, as JSON.'),
});

const variable = text.regex(/^\w+$/, 'must be the name of a variable');
const variables = z.array(variable, 'must be a list of names, such as ["GITHUB_TOKEN"]').default([]);
const A_PRICE = 'must be like { input = 3, output = 15 }';
const dollars = z.number('must be a number').min(0, 'must not be below zero');
const A_REFERENCE =
  'must not hold the key itself, but say where it is: "env:VARIABLE", "keyring:NAME" (see `ralph secret set`) or "azure". If this file was shared, replace that key';

const provider = z.strictObject({
  command: text.optional().describe("The program's name or path; for acp and command, a shell command."),
  model: text.optional().describe("The model. Unset: the provider's own default."),
  effort,
  max_turns: amount.optional().describe('The most turns in one session.'),
  base_url: url
    .refine(
      (value) => !/^[^/]*\/\/[^/]*@|[?&][\w-]*(?:key|token)=/i.test(value),
      'must not hold a key; use api_key',
    )
    .optional()
    .describe("Another endpoint for the provider's API."),
  api_key: z
    .string(A_REFERENCE)
    .regex(/^(?:env:[A-Za-z_]\w{0,63}|keyring:[\w.-]{1,32}|azure)$/, A_REFERENCE)
    .optional()
    .describe(
      'Where the API key is: `env:VARIABLE`, `keyring:NAME` or `azure`. Unset: the usual variable or login of the provider.',
    ),
  pass_env: variables.describe(
    "Secret variables that this provider's agents receive although ralph normally withholds them.",
  ),
  mode: z
    .enum(['azure', 'openai', 'anthropic', 'responses'], 'must be one of azure, openai, anthropic, responses')
    .optional()
    .describe('The kind of endpoint at `base_url`, for copilot-foundry, openai and azure-foundry.'),
  api_version: text
    .optional()
    .describe("For copilot-foundry and azure-foundry, Azure's dated API. Unset: its v1 API."),
  context_tokens: amount.optional().describe("For the built-in agent, the size of the model's context."),
  reasoning_model: text
    .optional()
    .describe("The model for the built-in agent's reasoning pass. Unset: the same model."),
  price: z
    .strictObject({ input: dollars, output: dollars, cached: dollars.optional() }, A_PRICE)
    .optional()
    .describe(
      'US dollars per million tokens, for a provider that reports no cost: `{ input = 3, output = 15, cached = 0.3 }`. `cached` is for input that is read from a cache, and is `input` by default. Unset: the list price of the model.',
    ),
});

const commands = z.array(text, 'must be a list of commands, such as ["git status"]').default([]);
const agent = z.strictObject({
  build: text.optional().describe('What `run_build` runs. Unset: detected.'),
  allowed_commands: commands.describe(
    'Commands that `ralph agent` runs without asking, also with more arguments.',
  ),
  blocked_commands: commands.describe(
    'The built-in agent may not run a command that contains any of these strings.',
  ),
  auto_checkpoint: flag.default(false).describe('The same as `--auto-checkpoint`.'),
  auto_resume: flag
    .default(false)
    .describe("Makes `ralph agent` resume the folder's last session, unless `--new-session` is given."),
});

const compaction = z.strictObject({
  enabled: flag
    .default(true)
    .describe("Summarises the built-in agent's older turns before its context is full."),
  threshold_pct: z
    .number(A_PERCENTAGE)
    .min(1, A_PERCENTAGE)
    .max(100, A_PERCENTAGE)
    .default(80)
    .describe('Compaction starts when the context is this full, in percent.'),
  compact_at_tokens: amount.optional().describe('The compaction threshold as a number of tokens.'),
  keep_recent_turns: amount.default(3).describe('How many recent turns are kept in full.'),
});

const search = z.strictObject({
  brave_api_key_env: variable.default('BRAVE_API_KEY').describe("The variable with Brave Search's key."),
  brave_url: url
    .default('https://api.search.brave.com/res/v1/web/search')
    .describe("Brave Search's endpoint."),
  serp_api_key_env: variable
    .default('SERP_API_KEY')
    .describe("The variable with SerpApi's key, for the fallback."),
  serp_url: url.default('https://serpapi.com/search.json').describe("SerpApi's endpoint."),
});

const sandbox = z.strictObject({
  mode: z
    .enum(['auto', 'required', 'off'], 'must be one of auto, required, off')
    .default('auto')
    .describe(
      'Sandboxes agents, set-up and checks. `auto`: if a sandbox is available. `required`: refuses to start without one. `off`: never.',
    ),
  readable: z
    .array(text.regex(/^[~/]/, 'must begin with / or ~'), 'must be a list of paths, such as ["~/.aws"]')
    .default([])
    .describe(
      'Files, folders and sockets that sandboxed commands may use although ralph normally hides them.',
    ),
  writable: z
    .array(text.regex(/^[~/]/, 'must begin with / or ~'), 'must be a list of paths, such as ["~/.ccache"]')
    .default([])
    .describe('More files and folders that sandboxed commands may write to.'),
  pass_env: variables.describe(
    'Secret variables that set-up and checks receive although ralph normally withholds them.',
  ),
});

export const settingsSchema = z
  .strictObject({
    defaults: defaults.prefault({}),
    timeouts: timeouts.prefault({}),
    gates: gates.prefault({}),
    sandbox: sandbox.prefault({}),
    review: review.prefault({}),
    pipeline: pipeline.prefault({}),
    github: github.prefault({}),
    memory: memory.prefault({}),
    agent: agent.prefault({}),
    compaction: compaction.prefault({}),
    search: search.prefault({}),
    tiers: z.strictObject(Object.fromEntries(TIERS.map((name) => [name, tier.optional()]))).prefault({}),
    crew: z.record(z.string(), crew).prefault({}),
    hooks: hooks.prefault({}),
    notify: notify.prefault({}),
    providers: z
      .strictObject(Object.fromEntries(PROVIDER_NAMES.map((name) => [name, provider.optional()])))
      .prefault({}),
  })
  .meta({ title: 'ralph settings', description: 'The contents of .ralph.toml and $RALPH_HOME/config.toml.' });

export type Settings = z.infer<typeof settingsSchema>;

function table(shape: z.ZodRawShape, prefix: string, suffix = '') {
  return {
    shape: shape as Record<string, z.ZodType>,
    variable: (key: string): string => `RALPH_${prefix}${key.toUpperCase()}${suffix}`,
  };
}

/** The tables whose keys each have a `RALPH_*` variable, and how those variables are named. */
export const VARIABLE_TABLES = {
  defaults: table(defaults.shape, ''),
  timeouts: table(timeouts.shape, '', '_TIMEOUT'),
  gates: table(gates.shape, 'GATES_'),
  sandbox: table(sandbox.shape, 'SANDBOX_'),
  review: table(review.shape, 'REVIEW_'),
  pipeline: table(pipeline.shape, 'PIPELINE_'),
  github: table(github.shape, 'GITHUB_'),
  memory: table(memory.shape, 'MEMORY_'),
  agent: table(agent.shape, 'AGENT_'),
  compaction: table(compaction.shape, 'COMPACTION_'),
  search: table(search.shape, 'SEARCH_'),
  hooks: table(hooks.shape, '', '_HOOK'),
  notify: table(notify.shape, 'NOTIFY_'),
};

/** The tables that can appear several times under different names, such as `[providers.claude]`. */
export const NAMED_TABLES = {
  'providers.NAME': provider.shape,
  'tiers.NAME': tier.shape,
  'crew.NAME': crew.shape,
};
