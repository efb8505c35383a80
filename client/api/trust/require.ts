import { resolve } from 'node:path';
import { SYMLINK, UntrustedSettingsError } from '../../../domain/config/consent.ts';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import { type LoadedSettings, sensitiveSettings } from '../../../workspace/config/settings.ts';
import { Consent } from '../../../workspace/config/trust/consent.ts';
import { linksLeaving, ralphPathsIn } from '../../../workspace/config/trust/links.ts';
import { Checkout } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';

type Project = LoadedSettings & { root: string; dir: string };

export const consentIn = (root: string): Consent => new Consent(new Checkout(new Home(), root));

/** The tracked symlinks that lead ralph out of the checkout, apart from the plan's. */
function projectLinks({ root, dir, settings }: Project): Promise<SensitiveSetting[]> {
  const { prompt_file: prompt } = settings.defaults;
  return linksLeaving(root, [...ralphPathsIn(dir), ...(prompt ? [resolve(dir, prompt)] : [])]);
}

/** Call this before acting on a project's settings. Throws if any of them still needs the user's consent. */
export async function requireTrust(project: Project): Promise<void> {
  const { root, dir, untrusted } = project;
  const present = [...sensitiveSettings(new Home(), dir), ...(await projectLinks(project))];
  if (present.length === 0 && untrusted.length === 0) return;
  const consent = consentIn(root);
  const missing = consent.missing(present);
  const needed = [...untrusted, ...missing.filter(({ key }) => key === SYMLINK)];
  if (needed.length > 0) throw new UntrustedSettingsError(needed);
  // Store what is trusted only because release 0.1 ran with it, because the next run replaces that record.
  consent.add(present.filter((setting) => !missing.includes(setting)));
}

/** Throws if any of these paths leaves the checkout through a tracked symlink that the user has not accepted. */
export async function requireTrustedLinks(root: string, paths: readonly string[]): Promise<void> {
  const links = await linksLeaving(root, paths);
  if (links.length === 0) return;
  const consent = consentIn(root);
  const missing = consent.missing(links);
  if (missing.length > 0) throw new UntrustedSettingsError(missing);
  consent.add(links);
}
