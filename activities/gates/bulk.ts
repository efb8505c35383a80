import { extname } from 'node:path';
import { grouped } from '../../domain/text.ts';
import { isLockfile } from '../../domain/verification/test-guard/layout.ts';
import { type ChangedFile, fileMatcher, type Gate, type GateFinding, type GateInput } from './gate.ts';

/**
 * Matches folders of installed or generated files. node_modules and .venv are excluded before the gates run.
 */
const DEPENDENCIES =
  /^(?:.*\/)?(?:site-packages|bower_components|jspm_packages|vendor\/bundle|Pods|\.gradle|\.tox|\.nox|\.next|\.nuxt|\.pnpm-store|\.terraform|\.mypy_cache|\.ruff_cache|\.nyc_output|target\/(?:release|classes|test-classes))\/|^.+\/(?=pyvenv\.cfg$)/;
const MAX_NEW_FILES = 2000;
/** GitHub refuses a push that has a larger file. */
const MAX_LOCKFILE_BYTES = 100 << 20;
/** How much a file that was already over the limit may grow in one task. */
const MAX_GROWTH = 1.5;

const megabytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MB`;

/** Judges the size of each blob, because git stores only a small pointer for a file that is in LFS. */
async function oversized({ run, files }: GateInput, judged: readonly ChangedFile[]): Promise<string[]> {
  const { maxFileBytes } = run.spec.gates;
  const large = judged.filter(({ size }) => size > maxFileBytes);
  if (large.length === 0) return [];
  const deleted = files.filter(({ kind }) => kind === 'deleted');
  const blobs = [...large, ...deleted].flatMap(({ change }) => [change.before.blob, change.after.blob]);
  const rows = await run.git.run(['cat-file', '--batch-check=%(objectname) %(objectsize)'], {
    input: `${blobs.join('\n')}\n`,
  });
  const sizes = new Map([...rows.matchAll(/^(\w+) (\d+)$/gm)].map(([, blob, size]) => [blob, Number(size)]));
  const sizeOf = ({ change }: ChangedFile, side: 'before' | 'after'): number =>
    sizes.get(change[side].blob) ?? 0;
  const allowedAfter = (file: ChangedFile): number =>
    sizeOf(file, 'before') > maxFileBytes ? sizeOf(file, 'before') * MAX_GROWTH : 0;

  return large.flatMap((file) => {
    const { path, kind } = file;
    const size = sizeOf(file, 'after');
    const limit = Math.max(maxFileBytes, isLockfile(path) ? MAX_LOCKFILE_BYTES : 0, allowedAfter(file));
    if (size <= limit) return [];
    if (kind === 'modified')
      return `${path} grows from ${megabytes(sizeOf(file, 'before'))} to ${megabytes(size)}, over the limit of ${megabytes(limit)}`;
    // A large file that was both moved and edited appears as one deleted and one added file.
    const origin = deleted.findIndex(
      (old) => extname(old.path) === extname(path) && size <= allowedAfter(old),
    );
    if (origin === -1) return `${path} has ${megabytes(size)}, over the limit of ${megabytes(limit)}`;
    deleted.splice(origin, 1);
    return [];
  });
}

/** Refuses oversized files, installed or generated folders, and very large numbers of new files. */
export const bulk: Gate = {
  name: 'bulk',
  async inspect(subject) {
    const { run, input, files } = subject;
    const isFixture = fileMatcher(run.spec.gates.fixtures);
    const judged = files.filter((file) => !file.moved && !isFixture(file));
    const added = judged.filter(({ kind }) => kind === 'added');
    const tracked = async (path: string): Promise<boolean> =>
      (await run.git.attempt(['cat-file', '-e', `${input.base}:${path}`])).ok;

    const messages = await oversized(subject, judged);
    for (const folder of new Set(added.flatMap(({ path }) => DEPENDENCIES.exec(path) ?? [])))
      if (!(await tracked(folder))) messages.push(`${folder} holds installed or generated files`);
    if (added.length > MAX_NEW_FILES && messages.length === 0)
      messages.push(`it adds ${grouped(added.length)} files, such as ${added.at(-1)?.path}`);
    const advice = 'Delete what is generated or installed, or add it to .gitignore.';
    return messages.map((message): GateFinding => ({ effect: 'refuse', message, advice }));
  },
};
