import type { ProjectFolder } from '../../folder.ts';
import { automationOf } from './selection.ts';

const SETTINGS_FILES = [
  'MANIFEST.in',
  'pyproject.toml',
  'setup.cfg',
  'setup.py',
  'tox.ini',
  '.pre-commit-config.yaml',
];

/** check-manifest fails for every committed file that MANIFEST.in does not mention, and ralph commits the plan. */
export async function manifestWarning(folder: ProjectFolder): Promise<string | null> {
  if (!folder.has('MANIFEST.in') || !folder.has('.ralph')) return null;
  const text = [...(await Promise.all(SETTINGS_FILES.map(folder.read))), await automationOf(folder)].join(
    '\n',
  );
  // setuptools-scm puts every committed file in the package.
  if (!text.includes('check-manifest') || /\.ralph|setuptools[-_]scm/.test(text)) return null;
  return "This project runs check-manifest, which will fail once ralph's files are committed. Add the lines `prune .ralph` and `exclude .ralph.toml` to MANIFEST.in.";
}
