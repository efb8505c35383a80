// Decides which of a repository's settings need the user's consent. A key that this file does not mention
// needs consent, so a new setting is safe until somebody decides that it is ordinary.
import * as z from 'zod';
import type { ProviderName } from '../agent/provider.ts';
import { isVendorEndpoint } from './endpoints.ts';
import type { Settings } from './settings.ts';

/** One thing that a repository asks for and that needs consent. */
export const sensitiveSettingSchema = z.object({
  /** The settings file or the symlink, relative to the root of the checkout. */
  file: z.string(),
  /** The setting's dotted name, or `SYMLINK`. */
  key: z.string(),
  /** The value as JSON. A list that only grants more is split into lists of one entry. */
  value: z.string(),
});
export type SensitiveSetting = z.infer<typeof sensitiveSettingSchema>;

export function includesSetting(list: readonly SensitiveSetting[], wanted: SensitiveSetting): boolean {
  return list.some(
    ({ file, key, value }) => file === wanted.file && key === wanted.key && value === wanted.value,
  );
}

/** The keys that never need consent, by table. `*` stands for any name. */
const ORDINARY: Record<string, string> = {
  defaults: `provider model fallback verify setup commit_template max_attempts parallel max_checks max_cost max_tokens max_time
    max_turns diagnose plan_first keep_runs candidates candidates_on`,
  timeouts: 'agent idle after_result check setup hook',
  gates: 'max_file_mb coverage',
  review: 'provider model',
  pipeline: 'fix_rounds refills',
  github: 'poll ci_rounds review_rounds',
  memory: 'strategy window prompt_tokens learnings',
  agent: 'build auto_resume',
  compaction: 'enabled threshold_pct compact_at_tokens keep_recent_turns',
  notify: 'desktop',
  'tiers.*': 'model effort',
  'crew.*': 'provider model instructions',
  'providers.*': 'model effort max_turns mode api_version context_tokens reasoning_model price',
};

interface Comparison {
  value: unknown;
  /** The value that the user's own settings give, or else the default. */
  own: unknown;
  /** The table's name, for a table such as `[providers.NAME]`. */
  name: string;
  leavesCheckout(path: string): boolean;
}

/** Returns the parts of a value that need consent. */
type Rule = (comparison: Comparison) => unknown[];

const when =
  (isSensitive: (comparison: Comparison) => boolean): Rule =>
  (comparison) =>
    isSensitive(comparison) ? [comparison.value] : [];
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** An empty value turns a hook or a command off, which needs no consent. */
const anythingNew: Rule = ({ value, own }) => {
  if (Array.isArray(value)) return value.flatMap((entry) => (listOf(own).includes(entry) ? [] : [[entry]]));
  return value === '' ? [] : [value];
};
const whenTrue = when(({ value }) => value === true);
const whenFalse = when(({ value }) => value === false);
const outsidePath = when(({ value, leavesCheckout }) => leavesCheckout(String(value)));
/** A project's list replaces the user's list, so it can drop a restriction. */
const dropsEntry = ({ value, own }: Comparison): boolean =>
  listOf(own).some((entry) => !listOf(value).includes(entry));
/** A rule for a setting that needs consent unless its value is the provider's default. */
const unlessUsual = (isUsual: (name: string, value: string) => boolean): Rule =>
  when(({ value, own, name }) => own !== undefined || !isUsual(name, String(value)));

const STRICTNESS: unknown[] = ['off', 'auto', 'required'];

const RULES: Record<string, Rule> = {
  'defaults.plan': outsidePath,
  'defaults.progress_file': outsidePath,
  'defaults.prompt_file': outsidePath,
  'defaults.autonomous': whenTrue,
  'defaults.bypass_permissions': whenTrue,
  'gates.tests': whenFalse,
  'gates.coverage_report': outsidePath,
  // A pattern that begins with `!` can lift the protection of ralph's own settings and prompts.
  'gates.protected': when(
    (comparison) =>
      dropsEntry(comparison) || anythingNew(comparison).some((pattern) => String(pattern).startsWith('!')),
  ),
  'sandbox.mode': when(({ value, own }) => STRICTNESS.indexOf(value) < STRICTNESS.indexOf(own)),
  'review.enabled': whenFalse,
  'review.each': whenFalse,
  'pipeline.approve_push': whenFalse,
  'agent.blocked_commands': when(dropsEntry),
  'agent.auto_checkpoint': whenFalse,
  'providers.*.command': unlessUsual(
    (name, value) => value === name && ['claude', 'codex', 'gemini', 'opencode', 'copilot'].includes(name),
  ),
  'providers.*.base_url': unlessUsual((name, value) => isVendorEndpoint(name as ProviderName, value)),
  'providers.*.api_key': unlessUsual(
    (name, value) =>
      value === `env:${name.toUpperCase()}_API_KEY` && ['anthropic', 'deepseek', 'openai'].includes(name),
  ),
};

type Table = Record<string, unknown>;

/** The settings in a valid table, each with its path, such as `['providers', 'claude', 'model']`. */
function entriesOf(table: Table): { path: string[]; value: unknown }[] {
  const within = (path: string[], inner: unknown): { path: string[]; value: unknown }[] =>
    Object.entries(inner as Table).map(([key, value]) => ({ path: [...path, key], value }));
  return within([], table)
    .flatMap(({ path, value }) => within(path, value))
    .flatMap((entry) => (`${entry.path[0]}.*` in ORDINARY ? within(entry.path, entry.value) : entry));
}

/** The settings in a repository's table that need consent, compared with the user's `own` settings. */
export function sensitiveIn(
  table: Table,
  own: Settings,
  leavesCheckout: (path: string) => boolean,
): Omit<SensitiveSetting, 'file'>[] {
  return entriesOf(table).flatMap(({ path, value }) => {
    const [group = '', name = ''] = path;
    const [section, key = ''] = [path.length > 2 ? `${group}.*` : group, path.at(-1)];
    const ownValue = path.reduce((inner: unknown, part) => (inner as Table | undefined)?.[part], own);
    // With a model of this vendor, opencode's agent receives GITHUB_TOKEN.
    const passesToken = key === 'model' && String(value).split('/')[0] === 'github-copilot';
    if (value === ownValue || (!passesToken && ORDINARY[section]?.split(/\s+/).includes(key))) return [];
    const rule = RULES[`${section}.${key}`] ?? anythingNew;
    return rule({ value, own: ownValue, name, leavesCheckout }).map((part) => ({
      key: path.join('.'),
      value: JSON.stringify(part),
    }));
  });
}
