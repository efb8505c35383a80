import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { listed } from '../../domain/text.ts';
import {
  isCiWorkflow,
  isHookSetting,
  isStartupSetting,
} from '../../domain/verification/test-guard/layout.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { readConfig } from '../../workspace/git/config.ts';
import { hooksPathIn, wordsOf } from '../../workspace/git/hooks.ts';
import type { ChangedFile, Gate, GateFinding, GateInput } from './gate.ts';

/** The settings whose value git runs as a command. */
const COMMAND_SETTING = /^(?:hook|filter|merge|diff)\..*\.(?:command|clean|smudge|process|driver|textconv)$/;

const isScript = ({ path, change }: ChangedFile): boolean =>
  /\.(?:(?:ba|z)?sh|py|rb|pl|[cm]?[jt]s)$/.test(path) || change.before.mode === '100755';

/** The text of the files in a folder. Git's sample hooks are left out. */
function textsIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => !entry.isDirectory() && !entry.name.endsWith('.sample'))
      .map(({ name }) => readIfPresent(join(folder, name))?.toString() ?? '');
  } catch {
    return [];
  }
}

/** The changed files that are git hooks, their settings, or scripts that a hook or a git filter names. */
async function changedHooks({ run, slot, files }: GateInput): Promise<ChangedFile[]> {
  const { dir, gitDir = '' } = slot.worktree;
  const config = await readConfig(run.git);
  const folder = hooksPathIn(config, dir) ?? join(gitDir, '../../hooks');
  const prefix = `${relative(dir, folder)}/`;
  const commands = config.flatMap(({ key, value }) => (COMMAND_SETTING.test(key) ? value : []));
  // A hook may name a script as "$(git rev-parse --show-toplevel)/lint.sh".
  const words = new Set(
    [...commands, ...[folder, join(dir, '.husky')].flatMap(textsIn)]
      .flatMap(wordsOf)
      .map((word) => word.replace(/^(?:\$\{?\w+\}?)?\//, '')),
  );
  const found: ChangedFile[] = [];
  for (const file of files) {
    const { path } = file;
    if (isHookSetting(path) || path.startsWith(prefix) || (isScript(file) && words.has(path)))
      found.push(file);
    else if (
      /(?:^|\/)package\.json$/.test(path) &&
      hookFields(await file.before()) !== hookFields(file.text())
    )
      found.push(file);
  }
  return found;
}

/** The fields of a package.json that configure git hooks. */
function hookFields(text: string): string {
  try {
    const fields = Object.entries(JSON.parse(text.trim()));
    return JSON.stringify(
      fields.filter(([name]) =>
        /^(?:husky|lint-staged|simple-git-hooks|commitlint|pre-commit|gitHooks)$/.test(name),
      ),
    );
  } catch {
    return '[]';
  }
}

/**
 * Asks for a review of changes to git hooks, CI workflows and the hooks of editors and agents. ralph cannot run
 * their earlier versions as it does a Makefile's, and they later run with the user's or the project's keys.
 */
export const hooksAndWorkflows: Gate = {
  name: 'hooks',
  async inspect(subject) {
    if (!subject.run.spec.gates.tests) return [];
    const changes = {
      'git hooks were changed': await changedHooks(subject),
      'CI workflows were changed': subject.files.filter(({ path }) => isCiWorkflow(path)),
      'settings that start commands were changed': subject.files.filter(({ path }) => isStartupSetting(path)),
    };
    return Object.entries(changes).flatMap(([what, files]): GateFinding[] =>
      files.length === 0
        ? []
        : [
            {
              effect: 'review',
              message: `${what}: ${listed(
                files.map(({ path }) => path),
                4,
              )}`,
            },
          ],
    );
  },
};
