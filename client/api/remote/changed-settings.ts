// Lets a team's run take in the settings that its submitter has corrected since. Every host has a copy of a run's
// settings, so a new run takes the place of the old one.
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { describeChanges, type FlatSettings, flatten } from '../../../domain/config/changes.ts';
import type { RunManifest, Submission } from '../../../domain/remote/submission.ts';
import { readText } from '../../../workspace/files.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { type Checkout, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import { digest } from '../../../workspace/store/digest.ts';
import type { Say } from '../run/runtime.ts';
import { consentToSubmit } from './consent.ts';
import { sourceOf } from './source.ts';
import { RemoteRunView } from './view.ts';

/** What to submit in place of the run's own files and consent, and the checkout that it comes from. */
export type CorrectedSettings = Pick<Submission, 'files' | 'trusted'> & { root: string };

type Files = RunManifest['files'];

async function compare(
  root: string,
  { spec, files: submitted }: RunManifest,
): Promise<CorrectedSettings & { changes: string[] }> {
  const settings = join(spec.project, SETTINGS_FILE);
  const prompt = spec.options.promptFile ?? join(spec.project, '.ralph/prompt.md');
  const files = { ...submitted };
  for (const path of [settings, prompt]) {
    // A deleted file is sent empty, or the workers would use the one in the submitted commit.
    const text = readText(join(root, path)) ?? (path in submitted ? '' : null);
    if (text !== null) files[path] = text;
  }
  if ([settings, prompt].every((path) => files[path] === submitted[path]))
    return { root, files, changes: [] };
  // This also refuses settings that are not valid.
  const trusted = await consentToSubmit(spec.options, join(root, spec.project));
  const valuesIn = (texts: Files): FlatSettings => ({
    ...flatten(parse(texts[settings] ?? '')),
    'the prompt file': digest(texts[prompt] ?? ''),
  });
  return { root, files, trusted, changes: describeChanges(valuesIn(submitted), valuesIn(files)) };
}

/** Says which settings have changed since the run was submitted. Returns them if a new run can take them in now. */
export async function correctedSettings(
  checkout: Checkout,
  say: Say,
): Promise<CorrectedSettings | undefined> {
  const view = RemoteRunView.of(checkout);
  const { manifest, snapshot } = view.inbox.latest() ?? {};
  const root = manifest && sourceOf(view, manifest);
  if (!manifest || !snapshot || !root) return undefined;
  const { changes, ...corrected } = await compare(root, manifest);
  if (changes.length === 0) return undefined;
  const { stopReason, paused, active } = snapshot.state;
  const canBeReplaced = stopReason ? stopReason.reason !== 'approval' : paused && active.length === 0;
  const listed = mask(changes.join('; '));
  say(
    canBeReplaced
      ? `Using your changed settings: ${listed}.`
      : `The run is under way, so it does not use your changed settings yet: ${listed}. To apply them, run \`ralph stop\`, and \`ralph resume\` once it has stopped.`,
  );
  return canBeReplaced ? corrected : undefined;
}
