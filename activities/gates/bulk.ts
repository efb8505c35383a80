import { grouped } from '../../domain/text.ts';
import { isLockfile } from '../../domain/verification/test-guard/layout.ts';
import { fileMatcher, type Gate, type GateFinding } from './gate.ts';

/**
 * Matches folders of installed or generated files. node_modules and .venv are excluded before the gates run.
 */
const DEPENDENCIES =
  /^(?:.*\/)?(?:site-packages|bower_components|jspm_packages|vendor\/bundle|Pods|\.gradle|\.tox|\.nox|\.next|\.nuxt|\.pnpm-store|\.terraform|\.mypy_cache|\.ruff_cache|\.nyc_output|target\/(?:release|classes|test-classes))\/|^.+\/(?=pyvenv\.cfg$)/;
const MAX_NEW_FILES = 2000;

const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

/** Refuses oversized files, installed or generated folders, and very large numbers of new files. */
export const bulk: Gate = {
  name: 'bulk',
  async inspect({ run, input, files }) {
    const { fixtures, maxFileBytes } = run.spec.gates;
    const isFixture = fileMatcher(fixtures);
    const added = files.filter((file) => file.kind === 'added' && !file.moved && !isFixture(file));
    const tracked = async (path: string): Promise<boolean> =>
      (await run.git.attempt(['cat-file', '-e', `${input.base}:${path}`])).ok;

    const messages = added
      .filter(({ size, path }) => size > maxFileBytes && !isLockfile(path))
      .map(
        ({ path, size }) => `${path} has ${megabytes(size)}, over the limit of ${megabytes(maxFileBytes)}`,
      );
    for (const folder of new Set(added.flatMap(({ path }) => DEPENDENCIES.exec(path) ?? [])))
      if (!(await tracked(folder))) messages.push(`${folder} holds installed or generated files`);
    if (added.length > MAX_NEW_FILES && messages.length === 0)
      messages.push(`it adds ${grouped(added.length)} files, such as ${added.at(-1)?.path}`);
    const advice = 'Delete what is generated or installed, or add it to .gitignore.';
    return messages.map((message): GateFinding => ({ effect: 'refuse', message, advice }));
  },
};
