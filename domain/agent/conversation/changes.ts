// What a session changed in the user's folder, and how to undo it.
import * as z from 'zod';

const text = z.string();

/**
 * What is at a path, or null if nothing is. `id` is a file's SHA-256, a link's target, or a digest of the
 * timestamps of a file or folder whose contents are not saved.
 */
const pathStateSchema = z
  .object({
    kind: z.enum(['file', 'link', 'folder', 'unsaved file', 'unsaved folder']),
    id: text,
    mode: z.number(),
  })
  .nullable();
export type PathState = z.infer<typeof pathStateSchema>;

const changeSchema = z.object({
  type: z.literal('change'),
  path: text,
  before: pathStateSchema,
  after: pathStateSchema,
  /** The change was found after a crash, so the user may have made it. */
  uncertain: z.boolean().optional(),
  /**
   * A check or a build wrote this ignored file. A revert does not report it if it has changed again since.
   */
  buildOutput: z.boolean().optional(),
});
export type PathChange = z.infer<typeof changeSchema>;

const savedFileSchema = z.object({ path: text, state: pathStateSchema });
export type SavedFile = z.infer<typeof savedFileSchema>;

const checkpointSchema = z.object({
  type: z.literal('checkpoint'),
  name: text,
  /** Every request that changes a file has a checkpoint. `auto` is from --auto-checkpoint or a revert. */
  kind: z.enum(['request', 'auto', 'named']),
  date: text,
  subject: text,
  /** How many entries of the transcript come before the checkpoint. */
  entries: z.number(),
  /** The files that the checkpoint's snapshot in git leaves out. Their paths are relative to the repository. */
  secretFiles: z.array(savedFileSchema).optional(),
  /** The checkpoint undoes a revert of all files, so it is restored from its snapshot in git. */
  allFiles: z.boolean().optional(),
});
export type SessionCheckpoint = z.infer<typeof checkpointSchema>;

export const changeLogEntrySchema = z.discriminatedUnion('type', [changeSchema, checkpointSchema]);
export type ChangeLogEntry = z.infer<typeof changeLogEntrySchema>;

export const isSameState = (a: PathState, b: PathState): boolean =>
  a?.kind === b?.kind && a?.id === b?.id && (a?.kind !== 'file' || a.mode === b?.mode);

/** Whether a change only creates or removes a folder. Users are told about files only. */
export const isFolderChange = (...states: PathState[]): boolean =>
  states.every((state) => state === null || state.kind === 'folder');

/** Whether one path's changes cannot be undone, because its earlier contents are not saved. */
export const hasNoCopy = (changes: readonly PathChange[]): boolean =>
  changes[0]?.before?.kind === 'unsaved file' ||
  changes.some(({ before, after }) => [before?.kind, after?.kind].includes('unsaved folder'));

/** Groups changes by path. Each group keeps its order, oldest first. */
export function changesByPath(changes: readonly PathChange[]): Map<string, PathChange[]> {
  const groups = new Map<string, PathChange[]>();
  for (const change of changes) groups.set(change.path, [...(groups.get(change.path) ?? []), change]);
  return groups;
}

/** Whether undoing one path's changes would also undo a change that the session did not make. */
export function wasChangedByOthers(changes: readonly PathChange[], now: PathState): boolean {
  const original = changes[0]?.before ?? null;
  let state = now;
  for (const { before, after, uncertain } of changes.toReversed()) {
    if (isSameState(state, original)) return false;
    // A change is recorded before it is made, so it may have failed.
    if (isSameState(state, before)) continue;
    if (uncertain || !isSameState(state, after)) return true;
    state = before;
  }
  return false;
}

/** The paths that these changes left different from how they were, sorted. Build output is left out. */
export function changedPaths(changes: readonly PathChange[]): string[] {
  return [...changesByPath(changes)]
    .filter(([, own]) => {
      const [before, after] = [own[0]?.before ?? null, own.at(-1)?.after ?? null];
      return !isSameState(before, after) && !isFolderChange(before, after);
    })
    .filter(([, own]) => !own.every(({ buildOutput }) => buildOutput))
    .map(([path]) => path)
    .sort();
}
