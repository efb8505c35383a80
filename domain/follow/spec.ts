import * as z from 'zod';
import { sensitiveSettingSchema } from '../config/trust.ts';
import { forgeLocationSchema } from '../forge/location.ts';
import { runOptionsSchema } from '../run/spec.ts';
import { flag, text } from '../schema.ts';
import { followRulesSchema } from './schema.ts';

/**
 * The settings of a followed pull request, or of a backlog and its pull requests. Like a run's spec, it can name
 * commands, so a workflow holds only a reference to it.
 */
export const followSpecSchema = z.object({
  version: z.literal(1),
  /** The options of every run that is started. */
  options: runOptionsSchema,
  location: forgeLocationSchema,
  bots: z.array(text),
  rules: followRulesSchema,
  notify: z.object({ desktop: text.nullable(), webhook: text.nullable() }),
  /** The options of a backlog's pipelines. */
  pipeline: z
    .object({
      base: text,
      skipResearch: flag.optional(),
      skipAnalyze: flag.optional(),
      force: flag.optional(),
      approvePush: flag.optional(),
    })
    .optional(),
  /** For a team's workers: the branch whose settings they use, and the user's consent to those settings. */
  team: z.object({ startBranch: text, trusted: z.array(sensitiveSettingSchema) }).optional(),
});
export type FollowSpec = z.infer<typeof followSpecSchema>;
