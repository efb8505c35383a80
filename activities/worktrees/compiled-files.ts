// Many C projects have no .gitignore for what `make test` builds, and `go build` writes a program beside its source.
import { closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { listed } from '../../domain/text.ts';
import type { Change } from '../../workspace/git/changes.ts';
import { diskPath, splitFields } from '../../workspace/git/paths.ts';
import { statsOf } from '../../workspace/git/special-files/links.ts';
import type { SlotContext } from '../context.ts';

/** The first bytes of ELF, Mach-O and Java class files, and of static libraries, in hexadecimal. */
const COMPILED = /^(?:7f454c46|c[ef]faedfe|cafebabe|213c617263683e0a(?:2f|2331))/;
/** Projects keep compiled files in these folders on purpose. */
const KEPT_ON_PURPOSE =
  /(?:^|\/)(?:(?:test[-_]?)?(?:data|fixtures?)|__fixtures__|resources|vendor|third[-_]party|prebuil\w+)\//i;

function isCompiled(dir: string, path: string): boolean {
  if (!statsOf(dir, path)?.isFile()) return false;
  const start = Buffer.alloc(10);
  const file = openSync(diskPath(dir, path), 'r');
  try {
    readSync(file, start);
  } finally {
    closeSync(file);
  }
  return COMPILED.test(start.toString('hex'));
}

/** Deletes the new compiled files that the builder did not stage itself. Returns the other changes. */
export async function removeCompiledFiles({ run, slot }: SlotContext, changes: Change[]): Promise<Change[]> {
  const { dir, git, privateRepository, staging } = slot.worktree;
  const compiled = changes.filter(
    ({ kind, path }) => kind === 'added' && !KEPT_ON_PURPOSE.test(path) && isCompiled(dir, path),
  );
  if (compiled.length === 0) return changes;
  const env = { GIT_INDEX_FILE: join(privateRepository.gitDir, 'index') };
  const staged = new Set(splitFields((await git.attempt(['ls-files', '-z'], { env })).stdout));
  const paths = compiled.flatMap(({ path }) => (staged.has(path) ? [] : path));
  if (paths.length === 0) return changes;
  await staging.revert(slot.claim.base, paths);
  run.journal.append(`${slot.claim.owner}/compiled`, {
    event: 'warning',
    type: 'work',
    message: `Compiled files were left out of the work: ${listed(paths, 3)}. List them in .gitignore. An agent can keep such a file with \`git add\`.`,
  });
  return changes.filter(({ path }) => !paths.includes(path));
}
