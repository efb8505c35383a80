import type { z } from 'zod';
import type { failureSchema, reviewReasonSchema } from './schema.ts';

/** Why an attempt did not land. reporting/text/failure.ts puts it into words. */
export type Failure = z.infer<typeof failureSchema>;
export type ReviewReason = z.infer<typeof reviewReasonSchema>;

/** For a failure that is identified by its code and detail, rather than by a command's output. */
export function failure(code: Failure['code'], detail = ''): Failure {
  return { code, detail, signature: `${code}: ${detail}` };
}
