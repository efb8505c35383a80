import * as z from 'zod';
import { runManifestSchema } from '../../domain/remote/submission.ts';
import { snapshotSchema } from '../../domain/run/snapshot.ts';

/**
 * The ref folder that holds the run files: for each run and host, a chain of commits with one encrypted sync
 * batch each.
 */
export const SYNC_BATCH_REFS = 'records';

/** One host's changes to the run files since its previous sync batch. */
export const syncBatchSchema = z.object({
  version: z.literal(1),
  sender: z.string(),
  /** The run manifest. Release 0.1.0 stored it under this name. */
  charter: runManifestSchema.optional(),
  snapshot: snapshotSchema.optional(),
  /** Lines of the journal. */
  events: z.string(),
  /** File contents in base64, keyed by path relative to the repository root. */
  files: z.record(
    z.string().regex(/^(?!.*(?:^|\/)\.\.\/)(?:.+\/)?\.ralph\/(?:history|pipelines)\/.+/s),
    z.string(),
  ),
});
export type SyncBatch = z.infer<typeof syncBatchSchema>;

/**
 * Release 0.1.0 called a batch a parcel. The label is authenticated with every stored batch, so changing it
 * would make those batches unreadable.
 */
export const syncBatchPurpose = (runId: string): string => `parcel ${runId}`;

/**
 * The modification time given to files received from another host, so that the outbox does not send them
 * again.
 */
export const RECEIVED_MTIME = 0;
