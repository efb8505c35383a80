import * as z from 'zod';
import { count, flag, text } from '../schema.ts';

export const branchReviewSchema = z.object({
  commit: text,
  p1: count,
  findings: count,
  /** The reviewers that gave no verdict. */
  failed: z.array(text),
});

/** The names that a message about publishing may need. One that does not apply is empty. */
const publishing = { branch: text, target: text, remote: text, detail: text };

export const publicationSchema = z.object({
  code: z.enum([
    'nothing_new',
    'no_remote',
    'already_merged',
    'not_pushed',
    'pushed',
    'pull_request',
    // Format 1 stored a sentence, now in `detail`, and no code.
    'migrated',
  ]),
  ...publishing,
  urls: z.array(text),
  draft: flag,
  /** The number of the pull request, if ralph has begun to follow it. */
  followed: count.optional(),
});

export const publishObstacleSchema = z.object({
  code: z.enum([
    'unreachable',
    'remote_ahead',
    'push_failed',
    'holds_secret',
    'no_token',
    'token_refused',
    'invalid_base',
  ]),
  /** How to give ralph a token, which depends on the server. */
  tokenAdvice: z.string().optional(),
  ...publishing,
});
