import * as z from 'zod';
import { oneLine } from '../../text.ts';

export const CRITERION_CHARACTERS = 1000;

/** One acceptance criterion, or the task's title if it has none, with the test or the lines that show whether it is met. */
export const criterionSchema = z.object({
  taskId: z.string().optional(),
  criterion: z.string(),
  met: z.boolean(),
  evidence: z.string(),
});
export type Criterion = z.infer<typeof criterionSchema>;

const MET = /^(?:true|yes|met|pass(?:ed|es)?|satisfied)$/;
const NOT_MET = /^(?:false|no|unmet|fail(?:ed|s)?|unsatisfied|partial|partially|partly|not)(?![a-z])/;

const fieldsSchema = z.record(z.string(), z.unknown());

/** The first of the values that is text, a number or a list of those, as one line. */
function firstText(...values: unknown[]): string {
  const isText = (value: unknown): boolean => typeof value === 'string' || typeof value === 'number';
  const texts = values.map((value) => [value].flat().filter(isText).join('; '));
  return oneLine(texts.find(Boolean) ?? '', CRITERION_CHARACTERS);
}

/** Returns undefined unless the entry clearly says whether its criterion is met. */
function readEntry(entry: unknown): Criterion | undefined {
  const fields = fieldsSchema.safeParse(entry).data ?? {};
  const words = [fields.met, fields.satisfied, fields.passed, fields.status, fields.result].flatMap(
    (value) =>
      typeof value === 'string' || typeof value === 'boolean' ? String(value).trim().toLowerCase() : [],
  );
  const unmet = words.some((word) => NOT_MET.test(word));
  if (!unmet && !MET.test(words[0] ?? '')) return undefined;
  const taskId = firstText(fields.taskId, fields.task_id, fields.task);
  return {
    ...(taskId && { taskId }),
    criterion: firstText(fields.criterion, fields.text, fields.name, fields.title, fields.number, fields.id),
    met: !unmet,
    evidence: firstText(fields.evidence, fields.reason, fields.explanation, fields.detail),
  };
}

/**
 * Reads the `criteria` of a reviewer's answer, in any of the forms that models write: a list of entries, a
 * single entry, or an object whose keys are the criteria. `unreadable` counts the entries that were left out.
 */
export function readCriteria(value: unknown): { criteria: Criterion[]; unreadable: number } {
  const byCriterion = readEntry(value) ? undefined : fieldsSchema.safeParse(value).data;
  const entries = byCriterion
    ? Object.entries(byCriterion).map(([criterion, answer]) => ({
        criterion,
        ...(fieldsSchema.safeParse(answer).data ?? { met: answer }),
      }))
    : [value].flat();
  const criteria = entries.flatMap((entry) => readEntry(entry) ?? []);
  return { criteria, unreadable: entries.length - criteria.length };
}

export function describeCriterion({ criterion, met, evidence }: Criterion): string {
  return `${met ? 'Met' : 'Not met'}: "${criterion}"${evidence ? `. ${evidence}` : ''}`;
}
