import * as z from 'zod';
import { runOptionsSchema, runSpecSchema } from '../run/spec.ts';

const text = z.string();

/** What a person or a schedule asks of the workers. Its paths are from the root of the repository. */
export const submissionSchema = z.object({
  version: z.literal(1),
  options: runOptionsSchema.extend({ branch: text }),
  startBranch: text,
  /** Null for the tip that `startBranch` has on the remote. */
  commit: text.nullable(),
  /** The plan and the project's settings as the user has them, committed or not. */
  files: z.record(text, text),
  /** What was asked of the last run, if this carries it on. */
  requests: z.array(z.looseObject({ kind: text })).optional(),
});
export type Submission = z.infer<typeof submissionSchema>;

/** All that a host needs to take part in a run. */
export const runManifestSchema = z.object({
  spec: runSpecSchema,
  commit: text,
  files: submissionSchema.shape.files,
  /** The branch has not yet seen the plan as it is in `commit` and `files`. */
  newPlan: z.boolean(),
  /** What is in force, as the host that started it sees that. */
  terms: z.array(text),
});
export type RunManifest = z.infer<typeof runManifestSchema>;

/** A submission, readable only with the team key. */
export interface SealedSubmission {
  sealed: string;
}

export type SubmissionResult =
  { kind: 'started' | 'joined' } | { kind: 'refused'; message: string; next: string };
