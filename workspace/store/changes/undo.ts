import { chmodSync, mkdirSync, readdirSync, rmdirSync, symlinkSync, unlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  changesByPath,
  hasNoCopy,
  isFolderChange,
  isSameState,
  type PathChange,
  type PathState,
  wasChangedByOthers,
} from '../../../domain/agent/conversation/changes.ts';
import { codeOf, messageOf } from '../../../domain/errors.ts';
import { diskPath, encodePaths } from '../../git/paths.ts';
import { isBehindLink } from '../../git/special-files/links.ts';
import { isInstalledPackage, otherLinksOf, writeInPlace, writeReplacing } from '../../user-files.ts';
import type { ChangeLog } from './change-log.ts';
import { isGeneratedName } from './scan.ts';

export interface UnrestoredPath {
  path: string;
  /**
   * `changed`: someone else changed it too. `unsaved`: there is no copy. `failed`: it could not be written.
   * `committed`: the path is `.git`, and HEAD has moved.
   */
  reason: 'changed' | 'unsaved' | 'failed' | 'committed';
  message: string;
}

export interface UndoResult {
  /** The files that have their earlier contents again. */
  restored: string[];
  /** The files that the session had created. */
  removed: string[];
  unrestored: UnrestoredPath[];
}

const isUnsaved = (state: PathState): boolean => !!state?.kind.startsWith('unsaved');

/** Says what has no copy, and what the user can do. */
function describeUnsaved([first]: readonly PathChange[]): string {
  const name = basename(first?.path ?? '');
  if (!first?.before)
    return `the session created ${name === '.git' ? 'this repository' : 'this large folder'}, or moved it here. Move it back, or delete it if it is new`;
  if (name === '.git')
    return "the session changed git's own data, which is never reverted. Find earlier commits with `git reflog`, or clone a deleted repository again";
  if (first.before.kind === 'unsaved file')
    return 'the session changed a file that was too large to save, or could not be read. Restore it from your own backup';
  return isGeneratedName(name)
    ? 'the session changed installed packages or build output, which are not saved. Install or build them again'
    : 'the session changed a folder with too many files to save. Restore it from your own backup';
}

/** Says why a path must be left as it is, if it must. */
function obstacleTo(
  changes: readonly PathChange[],
  now: PathState,
  force: boolean,
): Omit<UnrestoredPath, 'path'> | undefined {
  const [first] = changes;
  if (first?.path === '.git' && first.before?.id && first.after?.id)
    return {
      reason: 'committed',
      message: `The session also made a commit or switched branches, which only git can undo. Before that, HEAD was at ${first.before.id.slice(0, 10)}`,
    };
  if (hasNoCopy(changes)) return { reason: 'unsaved', message: describeUnsaved(changes) };
  // Even `force` does not overwrite contents that cannot be saved first.
  if ((force && !isUnsaved(now)) || !wasChangedByOthers(changes, now)) return undefined;
  const message = changes.some(({ uncertain }) => uncertain)
    ? 'it changed while ralph was not running, so the change may be yours'
    : 'it has also been changed outside the session';
  return { reason: 'changed', message };
}

/**
 * Undoes the changes that the log has after a checkpoint. Each step is added to the log before it is made, so
 * it can be undone in turn. `force` also restores the files that someone else has changed.
 */
export function undoChanges(log: ChangeLog, checkpoint: string, force: boolean): UndoResult {
  const unrestored: UnrestoredPath[] = [];
  const steps: PathChange[] = [];
  for (const [path, changes] of changesByPath(log.changesSince(checkpoint))) {
    const original = changes[0]?.before ?? null;
    const now = isBehindLink(log.folder, path) ? null : log.stateOf(path);
    if (isSameState(original, now)) continue;
    const buildOutput = changes.every((change) => change.buildOutput);
    const obstacle = obstacleTo(changes, now, force);
    if (!obstacle) {
      const before = now && log.stateOf(path, { save: true });
      steps.push({ type: 'change', path, before, after: original, ...(buildOutput && { buildOutput }) });
    } else if (!buildOutput) unrestored.push({ path, ...obstacle });
  }
  steps.sort((a, b) => (a.path < b.path ? -1 : 1));
  if (steps.length > 0) log.add(steps);
  const result = applySteps(log, steps);
  return { ...result, unrestored: [...unrestored, ...result.unrestored] };
}

/** Brings each path to its `after` state. A folder's step must come before those of its files. */
export function applySteps(log: ChangeLog, steps: readonly PathChange[]): UndoResult {
  const result: UndoResult = { restored: [], removed: [], unrestored: [] };
  const failed = new Set<PathChange>();
  const attempt = (step: PathChange, work: (log: ChangeLog, step: PathChange) => void): void => {
    try {
      if (!failed.has(step)) work(log, step);
    } catch (error) {
      failed.add(step);
      const message = messageOf(error).replace(codeOf(error) ? /, \w+ '.*$/s : /$/, '');
      result.unrestored.push({ path: step.path, reason: 'failed', message });
    }
  };
  // Remove a folder's files before the folder, and create a folder before its files.
  for (const step of steps.toReversed()) attempt(step, clearPath);
  for (const step of steps) attempt(step, restorePath);

  for (const step of steps)
    if (!failed.has(step) && !isFolderChange(step.before, step.after))
      result[step.after ? 'restored' : 'removed'].push(step.path);
  return result;
}

/** Removes what is at a path, unless it is a file that will be overwritten. */
function clearPath(log: ChangeLog, { path, before, after }: PathChange): void {
  if (!before || (before.kind === 'file' && after?.kind === 'file')) return;
  const file = diskPath(log.folder, path);
  if (before.kind !== 'folder') unlinkSync(file);
  else if (after || readdirSync(file).length === 0) rmdirSync(file);
}

function restorePath(log: ChangeLog, { path, after }: PathChange): void {
  if (!after) return;
  if (isBehindLink(log.folder, path)) throw new Error('one of its folders is now a symbolic link');
  const [full, file] = [join(log.folder, path), diskPath(log.folder, path)];
  mkdirSync(diskPath(log.folder, dirname(path)), { recursive: true });
  if (after.kind === 'folder') mkdirSync(file, { recursive: true, mode: after.mode });
  else if (after.kind === 'link') symlinkSync(encodePaths(after.id), file);
  else {
    const contents = log.contentsOf(after.id);
    if (!contents) throw new Error(`its copy in ${log.dir} is missing or damaged`);
    if (otherLinksOf(full) > 0 && !isInstalledPackage(full)) {
      writeInPlace(full, contents);
      chmodSync(file, after.mode);
    } else writeReplacing(full, contents, after.mode);
  }
}
