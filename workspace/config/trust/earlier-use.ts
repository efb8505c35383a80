// Release 0.1 asked for no consent. A checkout that it ran in stays trusted for the settings that it ran
// with. Those are read from the specs that the release stored in RALPH_HOME.
import { existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { SYMLINK } from '../../../domain/config/consent.ts';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import {
  type BuiltinSettings,
  builtinSchema,
  type ProviderSpec,
  providerSchema,
  providersOf,
  type RunSpec,
} from '../../../domain/run/spec.ts';
import { JsonFile } from '../../files.ts';
import { findProgram } from '../../process/programs.ts';
import type { Checkout } from '../../store/checkout.ts';
import { resumableRuns } from '../../store/earlier-runs.ts';
import { RunFiles } from '../../store/run-files/layout.ts';

/** For each setting that a spec records, the values that a settings file may have given. */
type UsedValues = Record<string, readonly unknown[]>;

/** A run, or a session of the built-in agent. */
interface EarlierUse {
  /** The folder whose settings file was read. */
  dir: string;
  startedAt: number;
  values: UsedValues;
  /** The checkout has the run's folder, so no other clone has taken the checkout's place. */
  hasRunFolder: boolean;
}

function sharedValues(
  providers: readonly ProviderSpec[],
  sandbox: Pick<RunSpec['sandbox'], 'tool' | 'writable' | 'passEnv'>,
  { search, blocked }: Pick<BuiltinSettings, 'search' | 'blocked'>,
): UsedValues {
  const ofProviders = providers.flatMap(({ name, command, baseUrl, apiKey, passEnv }) => [
    [`providers.${name}.command`, [command]],
    [`providers.${name}.base_url`, [baseUrl]],
    [`providers.${name}.api_key`, [apiKey]],
    [`providers.${name}.pass_env`, passEnv],
  ]);
  return {
    ...Object.fromEntries(ofProviders),
    'defaults.bypass_permissions': providers.map(({ bypassPermissions }) => bypassPermissions),
    'sandbox.mode': sandbox.tool ? ['auto'] : ['auto', 'off'],
    'sandbox.writable': sandbox.writable,
    'sandbox.pass_env': sandbox.passEnv,
    'agent.blocked_commands': [blocked],
    'search.brave_api_key_env': [search.braveKey],
    'search.brave_url': [search.braveUrl],
    'search.serp_api_key_env': [search.serpKey],
    'search.serp_url': [search.serpUrl],
  };
}

function useByRun(checkout: Checkout, spec: RunSpec): EarlierUse {
  const { options, hooks, gates, pipeline, github, notify } = spec;
  const values = {
    ...sharedValues(providersOf(spec), spec.sandbox, spec.builtin),
    ...Object.fromEntries(Object.entries(hooks).map(([name, command]) => [`hooks.${name}`, [command]])),
    ...(notify.webhook && { 'notify.webhook': [notify.webhook] }),
    'defaults.autonomous': [spec.autonomous],
    'gates.tests': [gates.tests],
    'gates.fixtures': gates.fixtures,
    'review.each': [spec.reviewEach],
    'pipeline.approve_push': [pipeline.approvePush],
    'pipeline.remote': [pipeline.remote],
    'github.api_url': [github.apiUrl],
    'github.repository': [github.repository],
    // A flag gave these values, so they say nothing about the settings file.
    ...(options.sandbox !== undefined && { 'sandbox.mode': [] }),
    ...(options.agentCommand !== undefined && { 'providers.command.command': [] }),
    ...(options.bypassPermissions !== undefined && { 'defaults.bypass_permissions': [] }),
    ...(options.autonomous !== undefined && { 'defaults.autonomous': [] }),
  };
  return {
    dir: join(checkout.root, spec.project),
    // A run's id is its start time in UTC, such as 20260131-235959-123.
    startedAt: Date.parse(spec.runId.replace(/^(....)(..)(..)-(..)(..)(..)-(...)$/, '$1-$2-$3T$4:$5:$6.$7Z')),
    values,
    hasRunFolder: existsSync(new RunFiles(checkout, spec).run),
  };
}

const strings = z.array(z.string());
const earlierSessionSchema = builtinSchema.pick({ search: true, blocked: true }).extend({
  consentChecked: z.undefined().optional(),
  provider: providerSchema,
  unasked: strings.nullable(),
  bounds: z.object({
    checkout: z.string(),
    work: z.string(),
    sandbox: z.object({ tool: z.string().nullable(), writable: strings, passEnv: strings }),
  }),
});
const sessionFlagsSchema = z.object({ options: z.object({ sandbox: z.string().optional() }) });

function usesBySessions({ home, root }: Checkout): EarlierUse[] {
  const folder = home.path('conversations');
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((id) => {
    const file = new JsonFile(
      join(folder, id, 'conversation.json'),
      earlierSessionSchema.nullable().catch(null),
    );
    const spec = file.read();
    if (spec?.bounds.checkout !== root) return [];
    const record = new JsonFile(join(folder, id, 'session.json'), sessionFlagsSchema).read();
    const values = {
      ...sharedValues([spec.provider], spec.bounds.sandbox, spec),
      ...(spec.unasked && { 'agent.allowed_commands': spec.unasked }),
      ...(record?.options.sandbox !== undefined && { 'sandbox.mode': [] }),
    };
    return { dir: spec.bounds.work, startedAt: statSync(file.path).mtimeMs, values, hasRunFolder: false };
  });
}

function recordsValue({ dir, values }: EarlierUse, { key, value }: SensitiveSetting): boolean {
  // A spec has the full path of a provider's program.
  const program = key.endsWith('.command') && findProgram(JSON.parse(value), process.env, dir);
  const matches = (used: unknown): boolean =>
    [used, [used]].some((form) => JSON.stringify(form) === value) || (!!program && used === program);
  return !!values[key]?.some(matches);
}

/** The system sets a file's ctime, so neither git nor an archive can make a new file look old. */
function isUnchangedSince(path: string, time: number): boolean {
  return [lstatSync, statSync].every((stat) => (stat(path, { throwIfNoEntry: false })?.ctimeMs ?? 0) < time);
}

/** The given settings that the release has already run with in this checkout. */
export function usedBeforeConsent(
  checkout: Checkout,
  settings: readonly SensitiveSetting[],
): SensitiveSetting[] {
  const specs = [
    checkout.main.spec.read(),
    checkout.sideJob.spec.read(),
    ...resumableRuns(checkout).map(({ spec }) => spec),
  ];
  const uses = [
    ...specs.flatMap((spec) => (spec && !spec.consentChecked ? useByRun(checkout, spec) : [])),
    ...usesBySessions(checkout),
  ];
  return settings.filter((setting) => {
    const path = join(checkout.root, setting.file);
    return uses.some((use) => {
      // A run writes to the targets of some links, so only the link's own time counts.
      if (setting.key === SYMLINK) return use.hasRunFolder && lstatSync(path).ctimeMs < use.startedAt;
      if (use.dir !== dirname(path)) return false;
      if (setting.key in use.values) return recordsValue(use, setting);
      // A spec leaves out what it did not need, such as other providers. Those settings count if the file
      // is still the one that was read.
      const sameCheckout = use.hasRunFolder || settings.some((other) => recordsValue(use, other));
      return sameCheckout && isUnchangedSince(path, use.startedAt);
    });
  });
}
