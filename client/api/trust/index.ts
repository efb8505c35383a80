import { join, resolve } from 'node:path';
import type { SensitiveSetting } from '../../../domain/config/trust.ts';
import { UserError } from '../../../domain/errors.ts';
import { namedPaths, sensitiveSettings } from '../../../workspace/config/settings.ts';
import { linksLeaving, ralphPathsIn } from '../../../workspace/config/trust/links.ts';
import { Git } from '../../../workspace/git/git.ts';
import { foldersUp } from '../../../workspace/paths.ts';
import { usualPlanPaths } from '../../../workspace/plan/files/locate.ts';
import { repositoryRoot, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { consentIn } from './require.ts';

const rootOf = (cwd: string): string => repositoryRoot(cwd) ?? cwd;

/**
 * Every setting and symlink in the checkout that needs consent, including those of a monorepo's packages.
 * Settings are compared with the home's or, without a home, with the defaults.
 */
export async function sensitiveInCheckout(
  cwd: string,
  home: Home | null = new Home(),
): Promise<SensitiveSetting[]> {
  const root = rootOf(cwd);
  const patterns = [SETTINGS_FILE, '.ralph', '.ralph/**', '*progress.txt'].map((name) => `:(glob)**/${name}`);
  const listed = repositoryRoot(cwd)
    ? await new Git(root).run([
        'ls-files',
        '-z',
        '--cached',
        '--others',
        '--exclude-standard',
        '--',
        ...patterns,
      ])
    : '';
  const files = listed.split('\0').filter(Boolean);
  const logs = files.filter((file) => file.endsWith('progress.txt'));
  const near = foldersUp(cwd, root);
  // A project is the folder that contains `.ralph.toml` or `.ralph`.
  const projects = files
    .filter((file) => !logs.includes(file))
    .map((file) => resolve(root, file.replace(/(?:^|\/)\.ralph(?:\.toml|\/.*)?$/s, '')));
  const found: SensitiveSetting[] = [];
  const paths = logs.map((file) => join(root, file));
  for (const dir of new Set([...near, ...projects])) {
    paths.push(...ralphPathsIn(dir), ...usualPlanPaths(dir));
    try {
      found.push(...sensitiveSettings(home, dir));
      paths.push(...namedPaths(new Home(), dir).map((path) => resolve(dir, path)));
    } catch (error) {
      // No command can use an invalid file elsewhere in the checkout, such as a test's fixture.
      if (near.includes(dir) || !(error instanceof UserError)) throw error;
    }
  }
  return [...found, ...(await linksLeaving(root, paths))];
}

/** The checkout's settings that `trustSettings` would newly accept. */
export async function untrustedSettings(cwd: string): Promise<SensitiveSetting[]> {
  return consentIn(rootOf(cwd)).missing(await sensitiveInCheckout(cwd));
}

/** Accepts the checkout's present settings, and returns those that were not accepted before. */
export async function trustSettings(cwd: string): Promise<SensitiveSetting[]> {
  const missing = await untrustedSettings(cwd);
  if (missing.length > 0) await acceptSettings(cwd, missing);
  return missing;
}

/**
 * Accepts exactly the settings that the user was shown, even if the files have changed since. Consent to
 * values that the checkout no longer has is dropped, so that changing a setting back needs consent too.
 */
export async function acceptSettings(cwd: string, shown: readonly SensitiveSetting[]): Promise<void> {
  const consent = consentIn(rootOf(cwd));
  const present = await sensitiveInCheckout(cwd);
  const missing = consent.missing(present);
  consent.replace([...present.filter((setting) => !missing.includes(setting)), ...shown]);
}

/** Withdraws all consent for the checkout. An open run keeps the settings that it started with. */
export function revokeTrust(cwd: string): void {
  consentIn(rootOf(cwd)).replace([]);
}
