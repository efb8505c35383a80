// A snapshot in git leaves out the files that have secrets. The session's change log keeps their copies.
import { join, relative } from 'node:path';
import { isSameState, type PathChange, type SavedFile } from '../../../domain/agent/conversation/changes.ts';
import type { ChangeLog } from './change-log.ts';
import { applySteps, type UndoResult } from './undo.ts';

const inLog = (log: ChangeLog, path: string): string => relative(log.folder, join(log.root, path));

/** The paths are relative to the repository. */
export function saveSecretFiles(log: ChangeLog, paths: readonly string[]): SavedFile[] {
  return paths.map((path) => ({ path, state: log.stateOf(inLog(log, path), { save: true }) }));
}

/** Restores the files at `paths` from their copies, and deletes none. All paths are relative to the repository. */
export function restoreSecretFiles(
  log: ChangeLog,
  paths: readonly string[],
  copies: readonly SavedFile[],
): UndoResult {
  const steps: PathChange[] = [];
  const unrestored: UndoResult['unrestored'] = [];
  for (const path of paths) {
    const [now, then] = [log.stateOf(inLog(log, path)), copies.find((copy) => copy.path === path)?.state];
    if (then === null || (then && isSameState(now, then))) continue;
    if (then && ![then.kind, now?.kind].includes('unsaved file'))
      steps.push({ type: 'change', path: inLog(log, path), before: now, after: then });
    else {
      const message = 'it has a secret, so it is not in git, and ralph has no copy. Check it yourself';
      unrestored.push({ path, reason: 'unsaved', message });
    }
  }
  const result = applySteps(log, steps);
  return {
    restored: result.restored.map((path) => relative(log.root, join(log.folder, path))),
    removed: [],
    unrestored: [...unrestored, ...result.unrestored],
  };
}
