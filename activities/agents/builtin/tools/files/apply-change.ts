// The one place where file tools write to the disk.

import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import type { PathChange } from '../../../../../domain/agent/conversation/changes.ts';
import { plural } from '../../../../../domain/text.ts';
import { makeFolder, readIfPresent } from '../../../../../workspace/files.ts';
import { ignoredHooksFolder } from '../../../../../workspace/git/checkout/ignored-hooks.ts';
import { foldersUp } from '../../../../../workspace/paths.ts';
import { holdsSecret } from '../../../../../workspace/secrets/scan.ts';
import type { ChangeLog } from '../../../../../workspace/store/changes/change-log.ts';
import { SETTINGS_FILE } from '../../../../../workspace/store/checkout.ts';
import { sha256 } from '../../../../../workspace/store/digest.ts';
import {
  isInstalledPackage,
  MODE_BITS,
  otherLinksOf,
  writeInPlace,
  writeReplacing,
} from '../../../../../workspace/user-files.ts';
import { changeLogOf, openRequestLog } from '../../checkpoints.ts';
import { comparableContents, diffOf } from '../../diffs.ts';
import { type ToolContext, ToolError, type ToolOutput } from '../tool.ts';
import { isWithin, statOf } from './access.ts';

const GONE = 'gone';
const MAX_SCANNED_BYTES = 1 << 20;

export interface PlannedChange {
  /** Null deletes the file. */
  contents: Buffer | null;
  /** For an edit, the digest of the contents that were edited. */
  editOf?: string;
  output: string;
}

/**
 * Makes the change that `plan` returns. The expected digest is recorded first, so that a retry after a crash
 * can see whether the change was made.
 */
export function applyChange(ctx: ToolContext, real: string, plan: () => PlannedChange): ToolOutput {
  const { conversation, spec, area, call, index } = ctx;
  if (basename(real).toLowerCase() === SETTINGS_FILE)
    throw new ToolError(
      `${SETTINGS_FILE} says what you may do, so only a person may change it. Tell the user what it should contain.`,
    );
  if (spec.bounds.gitDir === null) refuseIgnoredHook(spec.bounds.checkout, real);
  if (call.begun?.output && call.begun.digest && finishInterrupted(ctx, real, call.begun.digest)) {
    const { output, views, diffs, notice } = call.begun;
    return { output, views, diffs, notice, effect: 'edited' };
  }

  const { contents, editOf, output } = plan();
  const path = relative(area.root, real);
  const diffs = spec.attended ? [diffOf(path, comparableContents(real), contents)] : undefined;
  if (spec.dryRun) return { output: `This is a dry run, so nothing is changed. Otherwise: ${output}`, diffs };
  const log = openRequestLog(conversation);
  const links = log && contents ? otherLinksOf(real) : 0;
  const inPlace = links > 0 && !isInstalledPackage(real);
  const notice = inPlace
    ? `${path} has ${plural(links, 'other hard link')}, inside or outside this folder, which changed with it.`
    : links > 0
      ? `${path} was a hard link into a package store. It is now a copy, and the store is unchanged.`
      : undefined;
  const digest = contents ? sha256(contents) : GONE;
  const result = {
    output: notice ? `${output} ${notice}` : output,
    views: contents ? [{ path, digest, editOf }] : [],
    diffs,
    notice,
  };

  const mode = (statOf(real)?.mode ?? 0o666 & ~process.umask()) & MODE_BITS;
  if (log) recordChange(log, real, contents, mode);
  if (editOf === undefined) keepCopy(ctx, real);
  conversation.add({ type: 'begun', call: index, digest, ...result });
  if (!contents) rmSync(real);
  else if (inPlace) writeInPlace(real, contents);
  else if (log) writeReplacing(real, contents, mode);
  else writeAtomically(real, contents, { fsync: false });
  return { ...result, effect: 'edited' };
}

function refuseIgnoredHook(checkout: string, real: string): void {
  for (const root of foldersUp(dirname(real), checkout)) {
    const hooks = existsSync(join(root, '.git')) && ignoredHooksFolder(root);
    // On macOS, names that differ only in case are the same folder.
    if (hooks && isWithin(hooks.toLowerCase(), real.toLowerCase()))
      throw new ToolError(
        `${relative(checkout, hooks)} holds git's active hooks, and git ignores it, so only a person may change it. Change a tracked hook, such as .husky/pre-commit, or tell the user what to do.`,
      );
  }
}

/** Returns whether an interrupted change has been made. A write in place that was cut short is completed. */
function finishInterrupted({ spec }: ToolContext, real: string, digest: string): boolean {
  const stat = statOf(real);
  if (!stat?.isFile()) return !stat && digest === GONE;
  const written = readIfPresent(real) ?? Buffer.alloc(0);
  if (sha256(written) === digest) return true;
  const wanted = stat.nlink > 1 ? changeLogOf(spec)?.contentsOf(digest) : undefined;
  if (!wanted?.subarray(0, written.length).equals(written)) return false;
  writeInPlace(real, wanted);
  return true;
}

/** Saves a file's old and new contents in the log, with the folders that writing the file will create. */
function recordChange(log: ChangeLog, real: string, contents: Buffer | null, mode: number): void {
  const newFolders = foldersUp(dirname(real), log.folder)
    .filter((folder) => !existsSync(folder))
    .map(
      (folder): PathChange => ({
        type: 'change',
        path: relative(log.folder, folder),
        before: null,
        after: { kind: 'folder', id: '', mode: 0o777 },
      }),
    );
  const path = relative(log.folder, real);
  const before = log.stateOf(path, { save: true });
  log.add([...newFolders, { type: 'change', path, before, after: contents && log.save(contents, mode) }]);
}

/**
 * Keeps a plain copy of a file that is about to be overwritten or deleted in the user's own folder. The copy is
 * beside the transcript, which users may share, so a file with a secret is saved only in the change log.
 */
function keepCopy({ spec, at, index }: ToolContext, real: string): void {
  const stat = statOf(real);
  if (!spec.attended || !stat?.isFile()) return;
  if (stat.size <= MAX_SCANNED_BYTES && holdsSecret(readIfPresent(real)?.toString() ?? '')) return;
  const folder = join(dirname(spec.files.transcript), 'replaced', `${at}-${index}`);
  makeFolder(folder);
  copyFileSync(real, join(folder, basename(real)));
}
