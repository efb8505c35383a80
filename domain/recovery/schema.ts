import * as z from 'zod';
import { text } from '../schema.ts';
import { CATEGORIES } from './playbook.ts';

export const subtaskSchema = z.object({ title: text, notes: text });

export const diagnosisSchema = z.object({
  category: z.enum(CATEGORIES),
  confidence: z.enum(['high', 'medium', 'low']),
  summary: text,
  /** Advice for the next attempt's prompt. */
  guidance: text.nullable(),
  /** A question that only a person can answer. */
  question: text.nullable(),
  /** Text to add to an ambiguous task. */
  clarification: text.nullable(),
  /** The subtasks to split the task into. */
  parts: z.array(subtaskSchema),
});
