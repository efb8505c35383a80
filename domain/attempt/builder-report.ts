import * as z from 'zod';
import { oneLine, shorten } from '../text.ts';

const sentence = z
  .string()
  .transform((text) => oneLine(text, 400))
  .optional()
  .catch(undefined);

const reportSchema = z.object({
  requestedStatus: z.enum(['done', 'blocked', 'in_progress']).optional().catch(undefined),
  blocker: sentence,
  question: sentence,
  progressNote: sentence,
  commitSubject: sentence,
  learning: z.object({ problem: sentence, cause: sentence, fix: sentence }).optional().catch(undefined),
});

/**
 * A builder's closing report. These are unverified claims: they can block a task, but never mark it as done.
 */
export type BuilderReport = z.infer<typeof reportSchema>;

export function readReport(answer: string): BuilderReport {
  return reportSchema.safeParse(closingJson(answer)).data ?? {};
}

/**
 * Returns an answer without its closing JSON report. If the answer is only that report, returns the report's
 * text.
 */
export function closingWords(answer: string): string {
  const closing = findClosingJson(answer);
  if (!closing) return answer.trim();
  const { question, blocker, progressNote } = readReport(answer);
  const prose = answer
    .slice(0, closing.start)
    .trimEnd()
    .replace(/```\w*$/, '');
  return prose.trim() || question || blocker || progressNote || '';
}

const LONGEST_REPLY = 1500;

/**
 * Why the builder made no change for a reviewer's comment: the `declined` field of its report, or the end of
 * its answer if it changed nothing.
 */
export function reasonToDecline(answer: string, changed: boolean): string | undefined {
  const stated = z.object({ declined: z.string() }).safeParse(closingJson(answer)).data?.declined.trim();
  const gaveUp = readReport(answer).requestedStatus === 'in_progress';
  return shorten(stated || (changed || gaveUp ? '' : closingWords(answer)), LONGEST_REPLY) || undefined;
}

const MAX_OPENINGS_TRIED = 200;

/**
 * The JSON object that ends an answer, with or without a code fence. An object earlier in the answer does not
 * count.
 */
export function closingJson(answer: string): unknown {
  return findClosingJson(answer)?.value;
}

function findClosingJson(answer: string): { value: unknown; start: number } | undefined {
  const text = answer.trimEnd().replace(/```$/, '').trimEnd();
  if (!text.endsWith('}')) return undefined;
  const parse = (start: number): unknown => {
    try {
      return JSON.parse(text.slice(start));
    } catch {
      // The brace at `start` opens a nested object, or is not JSON at all.
      return undefined;
    }
  };
  // A large object has too many braces to try them all, so first try the braces that begin a line.
  const starts = [...text.matchAll(/^\{/gm)].slice(-MAX_OPENINGS_TRIED).map(({ index }) => index);
  for (let start = text.length, tried = 0; tried < MAX_OPENINGS_TRIED && start > 0; tried++) {
    start = text.lastIndexOf('{', start - 1);
    starts.push(start);
  }
  for (const start of starts) {
    const value = parse(start);
    if (value !== undefined) return { value, start };
  }
  return undefined;
}
