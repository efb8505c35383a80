// Lets a run take in the settings that the user has corrected since it started.
import { join } from 'node:path';
import * as z from 'zod';
import { PREPARATION_STEPS } from '../../../domain/attempt/attempt.ts';
import { describeChanges, type FlatSettings, flatten } from '../../../domain/config/changes.ts';
import type { ChangeableSettings, Command } from '../../../domain/run/commands.ts';
import type { HookName } from '../../../domain/run/hooks.ts';
import { providersOf, type RunSpec } from '../../../domain/run/spec.ts';
import { JsonFile, readText } from '../../../workspace/files.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { digest } from '../../../workspace/store/digest.ts';
import { openSettings } from '../plan/project.ts';
import { requireTrust } from '../trust/require.ts';
import type { Say } from './runtime.ts';

const schema = z.object({
  version: z.literal(1),
  runId: z.string(),
  values: z.record(z.string(), z.string()),
});
const fileOf = (checkout: Checkout): JsonFile<z.infer<typeof schema>> =>
  new JsonFile(checkout.privatePath('settings.json'), schema);

/** The part of a run's state that comes from its spec. */
export function settingsInState(spec: RunSpec): ChangeableSettings {
  const { providers, reviewer, autonomous, diagnoses, reviewEach, reviewEnabled, notify } = spec;
  return {
    autonomous,
    diagnoses,
    reviewEach,
    reviewEnabled,
    providers: providers.map(({ name }) => name),
    // Null when the first provider reviews, so that its fallbacks can review too.
    reviewer: reviewer && reviewer.name !== providers[0].name ? reviewer.name : null,
    preparationSteps: PREPARATION_STEPS.filter((name) =>
      name === 'summary' ? spec.memory.strategy === 'summary' : spec.planFirst,
    ),
    candidates: spec.candidates ?? { count: 1, lastAttemptOnly: false },
    hooks: Object.keys(spec.hooks) as HookName[],
    notifies: notify.desktop !== null || notify.webhook !== null,
  };
}

const projectOf = (checkout: Checkout, spec: RunSpec): ReturnType<typeof openSettings> =>
  openSettings({ ...spec.options, cwd: join(checkout.root, spec.project) });

function valuesIn({ dir, settings }: ReturnType<typeof openSettings>): FlatSettings {
  const prompt = readText(join(dir, settings.defaults.prompt_file ?? '.ralph/prompt.md'));
  return { ...flatten(settings), 'the prompt file': digest(prompt ?? '') };
}

/** Stores the settings that the run uses, to compare with later. */
export function rememberSettings(checkout: Checkout, spec: RunSpec): void {
  fileOf(checkout).write({ version: 1, runId: spec.runId, values: valuesIn(projectOf(checkout, spec)) });
}

/** Says which settings have changed since the run took them in, and returns whether any has. */
export async function reportChangedSettings(checkout: Checkout, spec: RunSpec, say: Say): Promise<boolean> {
  const stored = fileOf(checkout).read();
  if (stored?.runId !== spec.runId) return false;
  const project = projectOf(checkout, spec);
  await requireTrust(project);
  const changes = describeChanges(stored.values, valuesIn(project));
  if (changes.length > 0) say(mask(`Using your changed settings: ${changes.join('; ')}.`));
  return changes.length > 0;
}

/** Gives the open run a spec with the present settings. Returns the commands that apply them to its state. */
export async function reconfigure(checkout: Checkout, before: RunSpec): Promise<Command[]> {
  const { spec: fresh } = await (await import('../preflight/index.ts')).preflight(before.options, before);
  const { runId, options, files, branch, startBranch, deliver } = before;
  // An attempt that is under way still needs the provider that it started with.
  const dropped = providersOf(before).filter(
    ({ name }) => !providersOf(fresh).some((one) => one.name === name),
  );
  const isBusy = !!checkout.snapshot.read()?.state.active.length;
  const providers: RunSpec['providers'] = [...fresh.providers, ...(isBusy ? dropped : [])];
  const spec = { ...fresh, runId, options, files, branch, startBranch, deliver, providers };
  checkout.spec.write(spec);
  rememberSettings(checkout, spec);
  const { iterations, ...limits } = fresh.limits;
  return [
    { kind: 'configure', settings: settingsInState(fresh), hasProjectCheck: fresh.projectCheck !== null },
    { kind: 'limit', ...limits },
  ];
}
