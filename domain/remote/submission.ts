import * as z from 'zod';
import { sensitiveSettingSchema } from '../config/trust.ts';
import { runOptionsSchema, runSpecSchema } from '../run/spec.ts';

const text = z.string();

/**
 * A request from a person or a schedule for a team's workers to start a run. Its paths are relative to the
 * repository root.
 */
export const submissionSchema = z.object({
  version: z.literal(1),
  options: runOptionsSchema.extend({ branch: text }),
  startBranch: text,
  /** Null for the tip that `startBranch` has on the remote. */
  commit: text.nullable(),
  /** The plan and the project's settings as the user has them, committed or not. */
  files: z.record(text, text),
  /** The repository's settings that the submitter has accepted. Absent in a schedule that release 0.1 made. */
  trusted: z.array(sensitiveSettingSchema).optional(),
  /** If this resumes the last run: the commands to apply to it first. Stored schedules use this field name. */
  requests: z.array(z.looseObject({ kind: text })).optional(),
});
export type Submission = z.infer<typeof submissionSchema>;

/** All that a host needs to take part in a run. */
export const runManifestSchema = z.object({
  spec: runSpecSchema,
  commit: text,
  files: submissionSchema.shape.files,
  trusted: submissionSchema.shape.trusted,
  /** Whether the plan in `commit` and `files` still has to be committed to the run's branch. */
  newPlan: z.boolean(),
  /** Lines that describe the run's settings, as resolved by the host that started it. */
  terms: z.array(text),
});
export type RunManifest = z.infer<typeof runManifestSchema>;

/** A submission, readable only with the team key. */
export interface SealedSubmission {
  sealed: string;
}

export type SubmissionResult =
  { kind: 'started' | 'joined' } | { kind: 'refused'; message: string; next: string };
