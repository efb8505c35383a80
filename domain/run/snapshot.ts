import * as z from 'zod';
import { entriesForTotal } from '../ledger/entries.ts';
import { ledgerEntrySchema } from '../ledger/schema.ts';
import { count, flag, keyOf, text } from '../schema.ts';
import { taskProofSchema } from '../verification/evidence.ts';
import { PROOFS } from '../verification/proof.ts';
import { planStatusSchema, runStateSchema } from './schema.ts';
import { migrateSnapshot } from './upgrade/migrations.ts';

export const SNAPSHOT_VERSION = 2;

/** The last known state of a run. Views read it without the engine, and the next run starts from it. */
export const snapshotSchema = z.preprocess(
  migrateSnapshot,
  z
    .object({
      version: z.literal(SNAPSHOT_VERSION),
      /** The older format that this was read from. Its workflow, if still open, cannot be replayed by this version. */
      migratedFrom: count.optional(),
      revision: count,
      updatedAt: count,
      state: runStateSchema,
      /** Hooks or notifications for this state have not run yet. */
      announcing: flag,
      /** The digest of the documents that `tasks` was read from. */
      planDigest: text,
      /** The plan as it is on the run's branch. */
      tasks: z.array(
        z.object({
          id: text,
          title: text,
          status: planStatusSchema,
          blocker: text.nullable(),
          attempts: count,
          proof: keyOf(PROOFS).nullable(),
          criteria: taskProofSchema.shape.criteria.default([]),
          /** Why the builder of the task's last attempt did not finish, or null if it did. */
          unfinished: text.nullable().default(null),
          /** The latest commit that landed the task. Null unless it is done. */
          commit: text.nullable().default(null),
          /** Its attempts and diagnoses in every run of the plan, oldest first. */
          ledger: z.array(ledgerEntrySchema).default([]),
          /** What orders the task. Absent if nothing does. */
          edges: z
            .object({ dependsOn: z.array(text), parentId: text.nullable(), stage: count.nullable() })
            .optional(),
        }),
      ),
      /** The ledger's entries that belong to none of `tasks`. Release 0.1.0 kept no ledger. */
      otherEntries: z.array(ledgerEntrySchema).optional(),
    })
    .transform(({ otherEntries, ...snapshot }) => ({
      ...snapshot,
      otherEntries: otherEntries ?? entriesForTotal(snapshot.state.usage),
    })),
);

export type Snapshot = z.infer<typeof snapshotSchema>;
export type TaskSummary = Snapshot['tasks'][number];
