import { join } from 'node:path';
import * as z from 'zod';
import type { AttemptKey } from '../../domain/attempt/attempt.ts';
import { JsonFile } from '../../workspace/files.ts';
import type { RunContext } from '../context.ts';

const text = z.string();
const notesSchema = z.object({
  version: z.literal(1),
  /** The tree that the build started from, and the earlier attempts whose work is in it. */
  start: text.nullable(),
  continues: z.array(text),
  /** The files in which that earlier work conflicted with the base. */
  conflicts: z.array(text),
  fromCheckout: z.boolean(),
  /** A person made the work, and no builder has continued from it. */
  handedIn: z.boolean().optional(),
  /** Why the builder did not finish. Absent if it did. */
  unfinished: text.optional(),
  /** From the builder's closing report. None of it has been checked. */
  claims: z.object({
    commitSubject: text.optional(),
    progressNote: text.optional(),
    requestedStatus: text.optional(),
  }),
  /** A file that records how a failure was repaired. It is committed with the work. */
  learning: z.object({ path: text, text }).nullable(),
});

/** How a candidate was made, for its reviewer, its commit message and its evidence. */
export type BuildNotes = z.infer<typeof notesSchema>;

export const NO_NOTES: BuildNotes = {
  version: 1,
  start: null,
  continues: [],
  conflicts: [],
  fromCheckout: false,
  claims: {},
  learning: null,
};

function notesFile(attemptFolder: string): JsonFile<BuildNotes> {
  return new JsonFile(join(attemptFolder, 'build.json'), notesSchema);
}

export function readBuildNotesIn(attemptFolder: string): BuildNotes {
  return notesFile(attemptFolder).read() ?? NO_NOTES;
}

export function readBuildNotes({ layout }: RunContext, key: AttemptKey): BuildNotes {
  return readBuildNotesIn(layout.attempt(key));
}

export function updateBuildNotes(run: RunContext, key: AttemptKey, change: Partial<BuildNotes>): void {
  notesFile(run.layout.attempt(key)).write({ ...readBuildNotes(run, key), ...change });
}
