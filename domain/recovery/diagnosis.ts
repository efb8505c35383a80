import * as z from 'zod';
import { closingJson } from '../attempt/builder-report.ts';
import { oneLine } from '../text.ts';
import { CATEGORIES, type Diagnosis, MAX_PARTS } from './playbook.ts';

const line = (limit: number) => z.string().transform((text) => oneLine(text, limit));
const optionalLine = (limit: number) =>
  line(limit)
    .transform((text) => text || null)
    .nullable()
    .catch(null);
const part = z.object({ title: line(120).pipe(z.string().min(1)), notes: line(500).catch('') });

const diagnosisSchema: z.ZodType<Diagnosis> = z.object({
  category: z.enum(CATEGORIES),
  confidence: z.enum(['high', 'medium', 'low']).catch('medium'),
  summary: line(400).pipe(z.string().min(1)),
  guidance: optionalLine(1000),
  question: optionalLine(400),
  clarification: optionalLine(600),
  // Discard a list with too many subtasks. Cutting it short would drop part of the task.
  parts: z.array(part).max(MAX_PARTS).catch([]),
});

export function readDiagnosis(answer: string): Diagnosis | undefined {
  return diagnosisSchema.safeParse(closingJson(answer)).data;
}
