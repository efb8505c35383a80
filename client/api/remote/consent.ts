// Anyone who has the team key can run commands on the workers, so the submitter's consent is the one that
// counts there. It travels in the submission, which is sealed with that key. Someone who can only push to
// the repository cannot give it.
import { join } from 'node:path';
import { UntrustedSettingsError } from '../../../domain/config/consent.ts';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunManifest, Submission } from '../../../domain/remote/submission.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { loadSettings, sensitiveSettings } from '../../../workspace/config/settings.ts';
import { Consent } from '../../../workspace/config/trust/consent.ts';
import { usedBeforeConsent } from '../../../workspace/config/trust/earlier-use.ts';
import { readText } from '../../../workspace/files.ts';
import type { BranchClone } from '../../../workspace/remote/branch-clone.ts';
import { Checkout, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { flagsIn } from '../plan/project.ts';
import { sensitiveInCheckout } from '../trust/index.ts';
import { requireTrust } from '../trust/require.ts';

/** Requires the user's consent to the project's settings, and returns what a worker may then use. */
export async function consentToSubmit(options: RunOptions, dir: string): Promise<SensitiveSetting[]> {
  const checkout = Checkout.around(new Home(), dir);
  const flags = flagsIn(options);
  // The user's variables do not reach the workers, so they override nothing.
  await requireTrust({ root: checkout.root, dir, ...loadSettings(checkout.home, dir, flags, {}) });
  // Compare with the defaults, because a worker does not have the user's config.toml.
  return sensitiveSettings(null, dir).filter(({ key }) => !flags.some(({ path }) => path.join('.') === key));
}

/** Gives a worker's clone the consent that a submission carries, and returns it for the other hosts. */
export async function applyConsent(
  clone: BranchClone,
  { trusted: given }: Submission,
  last: RunManifest | undefined,
): Promise<SensitiveSetting[]> {
  const trusted = given ?? last?.trusted ?? (await consentOfEarlierSchedule(clone, last));
  new Consent(clone.checkout).replace(trusted);
  return trusted;
}

/**
 * A schedule that release 0.1 made carries no consent. It keeps the settings of the branch's last run or, if
 * there was none, the settings that it finds at its first run.
 */
async function consentOfEarlierSchedule(
  { git, checkout }: BranchClone,
  last: RunManifest | undefined,
): Promise<SensitiveSetting[]> {
  if (!last) return sensitiveInCheckout(checkout.root, null);
  const file = join(last.spec.project, SETTINGS_FILE);
  const before = last.files[file] ?? (await git.ask(['cat-file', 'blob', `${last.commit}:${file}`])) ?? '';
  const present = sensitiveSettings(null, join(checkout.root, last.spec.project));
  return before.trim() === readText(join(checkout.root, file))?.trim()
    ? present
    : usedBeforeConsent(checkout, present);
}

/** Gives the clone of a host that joins a run the consent that the run started with. */
export async function adoptConsent(cwd: string, { trusted }: RunManifest): Promise<void> {
  // A run that release 0.1 started is already using all the settings that the clone has.
  new Consent(Checkout.around(new Home(), cwd)).replace(trusted ?? (await sensitiveInCheckout(cwd, null)));
}

/** `ralph trust` on the worker would not help, so this names the steps that do. */
export function explainOnWorker(error: unknown): never {
  if (!(error instanceof UntrustedSettingsError)) throw error;
  throw new UserError(
    error.message,
    "For a schedule: pull, run `ralph trust`, then remove the schedule and add it again. Otherwise the worker's own settings are stricter, so remove these from the repository.",
  );
}
