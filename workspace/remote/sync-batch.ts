import * as z from 'zod';
import { runManifestSchema } from '../../domain/remote/submission.ts';
import { snapshotSchema } from '../../domain/run/snapshot.ts';

/** The folder of refs with a run's `.ralph/`: for each run and host, a chain of commits that each seal one parcel. */
export const RECORDS = 'records';

/** What one host has added to a run's mirror since its last parcel. */
export const syncBatchSchema = z.object({
  version: z.literal(1),
  sender: z.string(),
  charter: runManifestSchema.optional(),
  snapshot: snapshotSchema.optional(),
  /** Lines of the journal. */
  events: z.string(),
  /** In base64, by their paths from the root. */
  files: z.record(
    z.string().regex(/^(?!.*(?:^|\/)\.\.\/)(?:.+\/)?\.ralph\/(?:history|pipelines)\/.+/s),
    z.string(),
  ),
});
export type SyncBatch = z.infer<typeof syncBatchSchema>;

export const syncBatchPurpose = (runId: string): string => `parcel ${runId}`;

/** The time of change of a file that came from another host, and so is not to be sent on. */
export const RECEIVED = 0;
