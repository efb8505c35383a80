import * as z from 'zod';
import { providerSchema } from '../../../domain/run/spec.ts';
import { usageSchema } from '../../../domain/run/spending/usage-schema.ts';
import { flag, text } from '../../../domain/schema.ts';
import { JsonFile } from '../../../workspace/files.ts';

const sessionSchema = z.object({
  version: z.literal(1),
  provider: providerSchema.pick({ name: true, model: true, baseUrl: true, price: true }),
  cwd: text,
  /** The CLI's id for the session. Null if only the transcript has it, or if the provider has none. */
  id: text.nullable(),
  /** The builder continues an earlier builder's session. */
  resumed: flag,
  /** A later builder may try to continue the session. */
  resumable: flag,
  /** What earlier builders have used in this session, and have been counted for. */
  counted: usageSchema,
  /** What the attempt's earlier builders had found. */
  findings: z.array(text),
  /** Those findings and this builder's, as last sent to a team's other hosts. */
  sentFindings: z.array(text).optional(),
});

/** How one builder's session began. */
export type SessionRecord = z.infer<typeof sessionSchema>;

/** The record of `transcript-1.log` is `session-1.json`, in the same folder. */
export const sessionFile = (transcript: string): JsonFile<SessionRecord> =>
  new JsonFile(transcript.replace(/transcript(-\d+)?\.log$/, 'session$1.json'), sessionSchema);
