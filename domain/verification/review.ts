import * as z from 'zod';
import { closingJson } from '../attempt/builder-report.ts';
import { oneLine } from '../text.ts';

const MAX_FINDINGS = 30;

const line = (limit: number) => z.string().transform((text) => oneLine(text, limit));

const findingSchema = z.object({
  severity: z.enum(['P1', 'P2', 'P3']),
  title: line(300),
  file: line(300).optional().catch(undefined),
  line: z.number().optional().catch(undefined),
  detail: line(1000).optional().catch(undefined),
});

/** One acceptance criterion, or the task's title if it has none, with the test or the lines that show whether it is met. */
export const criterionSchema = z.object({
  taskId: z.string().optional().catch(undefined),
  criterion: line(1000),
  met: z.boolean(),
  evidence: line(1000).catch(''),
});
export type Criterion = z.infer<typeof criterionSchema>;

export const reviewSchema = z.object({
  verdict: z.enum(['approve', 'reject']),
  findings: z.array(findingSchema),
  criteria: z.array(criterionSchema).optional(),
});

export type Review = z.infer<typeof reviewSchema>;
export type ReviewFinding = z.infer<typeof findingSchema>;

/**
 * Parses a reviewer's answer, or returns undefined if it does not end with a verdict. An approval with a P1
 * finding counts as a rejection.
 */
export function readReview(answer: string): Review | undefined {
  const review = reviewSchema.safeParse(closingJson(answer)).data;
  if (!review) return undefined;
  const findings = review.findings
    .toSorted((a, b) => a.severity.localeCompare(b.severity))
    .slice(0, MAX_FINDINGS);
  return { verdict: findings[0]?.severity === 'P1' ? 'reject' : review.verdict, findings };
}

export function describeFinding({ severity, title, file, line, detail }: ReviewFinding): string {
  const place = file ? ` (${file}${line ? `:${line}` : ''})` : '';
  return `${severity}: ${title}${place}${detail ? `. ${detail}` : ''}`;
}
