// The forms that reviewers are asked to fill in, for providers that have structured output. A model writes the
// properties in order, so the verdict comes after its reasons. An optional property also allows null, which
// OpenAI's strict mode needs. Answers are read more leniently than this, by `parseReview`.
import * as z from 'zod';
import { reviewSchema } from './review.ts';

const text = z.string();
const { verdict, findings: stored } = reviewSchema.shape;

const findings = z.array(
  z.object({
    severity: stored.element.shape.severity,
    title: text,
    file: text.nullish(),
    line: z.number().nullish(),
    detail: text.nullish(),
  }),
);
const criteria = z.array(
  z.object({ taskId: text.nullish(), criterion: text, evidence: text, met: z.boolean() }),
);

/** `criteria` is optional, because a user's own template may not ask for criteria. */
export const taskReviewForm = z.object({ criteria: criteria.nullish(), findings, verdict });
/** For a review that is not about one task's criteria, such as a branch's. */
export const plainReviewForm = z.object({ findings, verdict });
