import * as z from 'zod';
import { PROVIDER_NAMES } from './agent.ts';
import { HOOKS } from './hooks.ts';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/;
const A_DURATION = 'must be a duration with a unit, such as "90s", "30m" or "2h"';

export function durationMs(text: string): number {
  const [, amount, unit = ''] = DURATION.exec(text) ?? [];
  return Number(amount) * (UNIT_MS[unit] ?? Number.NaN);
}

const text = z.string('must be a string');
const duration = z
  .string(A_DURATION)
  .regex(DURATION, A_DURATION)
  .refine((value) => durationMs(value) !== 0, 'must be longer than zero');
const A_COUNT = 'must be a whole number from 1 to 100';

const AN_AMOUNT = 'must be a number above zero';
const flag = z.boolean('must be true or false');
const url = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const providerName = z.enum(PROVIDER_NAMES, `must be one of ${PROVIDER_NAMES.join(', ')}`);

const defaults = z.strictObject({
  provider: providerName
    .optional()
    .describe('The agent to use. Unset: the first of claude and codex that is installed.'),
  model: text.optional().describe("That provider's model, instead of the one under its own table."),
  fallback: z
    .array(providerName, 'must be a list of providers, such as ["codex"]')
    .default([])
    .describe('Providers to use, in this order, while it is at a limit or down.'),
  plan: text
    .optional()
    .describe('The plan file, relative to the project folder. Unset: the one in the usual places.'),
  progress_file: text
    .optional()
    .describe('For a plan of `## Task N:` headings, the log of its statuses. Unset: progress.txt beside it.'),
  verify: text
    .optional()
    .describe('The project check, a shell command. Unset: detected, also later in a run. Empty: none.'),
  setup: text
    .optional()
    .describe('Prepares a worktree, again whenever a lockfile changes. Unset: detected. Empty: none.'),
  max_attempts: z
    .int(A_COUNT)
    .min(1, A_COUNT)
    .max(100, A_COUNT)
    .default(3)
    .describe('Attempts at a task before it is set aside.'),
  max_cost: z
    .number(AN_AMOUNT)
    .positive(AN_AMOUNT)
    .optional()
    .describe('The most that a run may cost, in US dollars.'),
  max_tokens: z
    .int(AN_AMOUNT)
    .positive(AN_AMOUNT)
    .optional()
    .describe('The most tokens that a run may use, cached ones included.'),
  max_time: duration.optional().describe('The longest that a run may take, not counting waits for you.'),
  diagnose: flag.default(true).describe('Has a read-only agent look into a task that keeps failing.'),
  autonomous: flag.default(false).describe('Applies remedies that change the plan without `ralph approve`.'),
  keep_runs: z
    .int(AN_AMOUNT)
    .positive(AN_AMOUNT)
    .default(25)
    .describe('How many runs keep their folder in .ralph/history.'),
  prompt_file: text
    .optional()
    .describe('Your standing instructions, added to every prompt. Unset: .ralph/prompt.md if it exists.'),
  bypass_permissions: flag
    .default(false)
    .describe("Turns off the agent CLI's own permission checks and sandbox."),
});

const timeouts = z.strictObject({
  agent: duration.default('60m').describe('The longest that one attempt of an agent may run.'),
  idle: duration.default('20m').describe('The longest that an agent may print nothing.'),
  after_result: duration.default('10s').describe('How long an agent may linger after its final result.'),
  check: duration.default('20m').describe('The longest that a check, or a commit with its hooks, may run.'),
  setup: duration.default('20m').describe('The longest that the set-up command may run.'),
  hook: duration.default('30s').describe('The longest that a hook may run.'),
});

const patterns = z.array(text, 'must be a list of patterns, such as ["docs/"]').default([]);
const A_PERCENTAGE = 'must be a percentage from 1 to 100';

const gates = z.strictObject({
  tests: flag.default(true).describe('Guards existing tests, snapshots, check settings and installed tools.'),
  protected: patterns.describe(
    "What no task may change, besides ralph's settings and prompts; in .gitignore syntax.",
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
    .describe('The least percentage of lines that the checks must cover.'),
  coverage_report: text
    .optional()
    .describe('The report that the checks write. Unset: one in the usual places.'),
});

const review = z.strictObject({
  provider: providerName.optional().describe('The provider that reviews. Unset: the one that builds.'),
  model: text.optional().describe('Its model for reviews.'),
  each: flag.default(false).describe('Reviews every task before it lands.'),
});

const hooks = z.strictObject(
  Object.fromEntries(Object.entries(HOOKS).map(([name, when]) => [name, text.optional().describe(when)])),
);

const notify = z.strictObject({
  desktop: flag.default(true).describe('Shows a desktop notice when a run ends, waits or needs you.'),
  webhook: url.optional().describe('Posts the same notices to this URL, as JSON.'),
});

const provider = z.strictObject({
  command: text.optional().describe("The program's name or path; for the command provider, a shell command."),
  model: text.optional().describe("The model. Unset: the provider's own default."),
  base_url: url.optional().describe("Another endpoint for the provider's API."),
});

export const settingsSchema = z
  .strictObject({
    defaults: defaults.prefault({}),
    timeouts: timeouts.prefault({}),
    gates: gates.prefault({}),
    review: review.prefault({}),
    hooks: hooks.prefault({}),
    notify: notify.prefault({}),
    providers: z
      .strictObject(Object.fromEntries(PROVIDER_NAMES.map((name) => [name, provider.optional()])))
      .prefault({}),
  })
  .meta({ title: 'ralph settings', description: 'The contents of .ralph.toml and $RALPH_HOME/config.toml.' });

export type Settings = z.infer<typeof settingsSchema>;

/** The tables whose keys each have a `RALPH_*` variable, and how those variables are named. */
export const VARIABLE_TABLES = {
  defaults: { shape: defaults.shape, variable: (key: string): string => `RALPH_${key.toUpperCase()}` },
  timeouts: {
    shape: timeouts.shape,
    variable: (key: string): string => `RALPH_${key.toUpperCase()}_TIMEOUT`,
  },
  gates: { shape: gates.shape, variable: (key: string): string => `RALPH_GATES_${key.toUpperCase()}` },
  review: { shape: review.shape, variable: (key: string): string => `RALPH_REVIEW_${key.toUpperCase()}` },
  hooks: { shape: hooks.shape, variable: (key: string): string => `RALPH_${key.toUpperCase()}_HOOK` },
  notify: { shape: notify.shape, variable: (key: string): string => `RALPH_NOTIFY_${key.toUpperCase()}` },
};

export const PROVIDER_KEYS = provider.shape;
