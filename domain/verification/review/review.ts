import * as z from 'zod';
import { closingJson } from '../../attempt/builder-report.ts';
import { acceptanceCriteria } from '../../plan/criteria.ts';
import type { Task } from '../../plan/task.ts';
import { listed, oneLine } from '../../text.ts';
import {
  CRITERION_CHARACTERS,
  type Criterion,
  criterionSchema,
  describeCriterion,
  readCriteria,
} from './criterion.ts';

const MAX_FINDINGS = 30;

const line = (limit: number) => z.string().transform((text) => oneLine(text, limit));

const findingSchema = z.object({
  severity: z.enum(['P1', 'P2', 'P3']),
  title: line(300),
  file: line(300).optional().catch(undefined),
  line: z.number().optional().catch(undefined),
  detail: line(1000).optional().catch(undefined),
});

export const reviewSchema = z.object({
  verdict: z.enum(['approve', 'reject']),
  findings: z.array(findingSchema),
  criteria: z.array(criterionSchema).optional(),
});

export type Review = z.infer<typeof reviewSchema>;
export type ReviewFinding = z.infer<typeof findingSchema>;

/** A review as a model writes it. An answer that has `criteria` may leave out `findings`. */
const answerSchema = reviewSchema
  .extend({ findings: reviewSchema.shape.findings.nullish(), criteria: z.unknown().optional() })
  .refine(({ findings, criteria }) => findings || criteria);

type ReviewedTask = Pick<Task, 'id' | 'title' | 'description' | 'acceptance'>;

/** What a reviewer answers for: the task's acceptance criteria, or its title if it has none. */
export function criteriaOf(task: Omit<ReviewedTask, 'id'>): string[] {
  const criteria = acceptanceCriteria(task);
  return criteria.length > 0 ? criteria : [task.title];
}

/** One criterion of a task, and the reviewer's answer for that criterion. */
interface Question {
  taskId: string;
  text: string;
  answer?: Criterion;
}

const comparable = (text: string): string =>
  oneLine(text, CRITERION_CHARACTERS)
    .toLowerCase()
    .replace(/[`"]|\.$/g, '');

/** Matches the number in "2", "#2", "AC2", "criterion 2" and "2. Some text". */
const NUMBER = /^(?:#|ac[ -]?|criterion )?(\d+)(?:$|[.):](?: |$))/i;

/**
 * Pairs each criterion of the tasks with at most one answer: by text, then by number, then in order. An answer
 * that names one of the tasks counts only for that task.
 */
function matchAnswers(tasks: readonly ReviewedTask[], answers: readonly Criterion[]): Question[] {
  const questions = tasks.flatMap((task) =>
    criteriaOf(task).map((text): Question => ({ taskId: task.id, text })),
  );
  const withText = (text: string, among: Question[]): Question[] =>
    among.filter((question) => comparable(question.text) === comparable(text));
  const matchers: ((text: string, among: Question[]) => Question[])[] = [
    withText,
    (text, among) => withText(text.replace(NUMBER, ''), among),
    (text, among) => among.filter((_, index) => index + 1 === Number(NUMBER.exec(text)?.[1])),
    (text, among) => {
      const similar = among.filter((question) => comparable(question.text).includes(comparable(text)));
      return similar.length === 1 ? similar : [];
    },
    (_, among) => among,
  ];
  // Answers that name one of the tasks go first, because they fit fewer criteria.
  const namesTask = (answer: Criterion): number => Number(tasks.some(({ id }) => id === answer.taskId));
  const pending = new Set(answers.toSorted((a, b) => namesTask(b) - namesTask(a)));
  for (const matcher of matchers)
    for (const answer of pending) {
      const ofItsTask = questions.filter(({ taskId }) => taskId === answer.taskId);
      const matches = matcher(answer.criterion, ofItsTask.length > 0 ? ofItsTask : questions);
      // A second answer for the same criterion must not count for another criterion.
      if (matches.length > 0) pending.delete(answer);
      const open = matches.find((question) => !question.answer);
      if (open) open.answer = answer;
    }
  return questions;
}

/**
 * For each task, and each of its `criteriaOf`, the test or the lines that the reviewer named to show that the
 * criterion is met. Null where the reviewer named none.
 */
export function evidenceFor(tasks: readonly ReviewedTask[], review: Review | null): (string | null)[][] {
  const questions = matchAnswers(tasks, review?.criteria ?? []);
  return tasks.map(({ id }) =>
    questions
      .filter(({ taskId }) => taskId === id)
      .map(({ answer }) => (answer?.met && answer.evidence) || null),
  );
}

/**
 * Parses a reviewer's answer about `tasks`. An approval with a P1 finding or an unmet criterion counts as a
 * rejection. An approval that has `criteria` must answer for every criterion, or it is no verdict, and
 * `problem` says why.
 */
export function parseReview(
  answer: string,
  tasks: readonly ReviewedTask[],
): { review: Review } | { problem: string } {
  const given = answerSchema.safeParse(closingJson(answer)).data;
  if (!given) return { problem: 'its answer did not end with a JSON object of the required form' };
  const findings = (given.findings ?? [])
    .toSorted((a, b) => a.severity.localeCompare(b.severity))
    .slice(0, MAX_FINDINGS);
  const verdict = findings[0]?.severity === 'P1' ? 'reject' : given.verdict;
  if (given.criteria === undefined || given.criteria === null) return { review: { verdict, findings } };

  const { criteria: answers, unreadable } = readCriteria(given.criteria);
  const questions = matchAnswers(tasks, answers);
  // Record the task's own wording, because the reviewer may have given only a number.
  const criteria = answers.map((one) => {
    const question = questions.find(({ answer }) => answer === one);
    return question
      ? { ...one, taskId: question.taskId, criterion: oneLine(question.text, CRITERION_CHARACTERS) }
      : one;
  });
  if (verdict === 'reject' || criteria.some(({ met }) => !met))
    return { review: { verdict: 'reject', findings, criteria } };
  if (unreadable > 0)
    return { problem: 'its approval has an entry in `criteria` whose `met` is neither true nor false' };
  const unanswered = questions.flatMap(({ text, answer }) => (answer ? [] : `"${oneLine(text, 100)}"`));
  if (unanswered.length > 0) return { problem: `its approval did not answer for ${listed(unanswered, 4)}` };
  return { review: { verdict, findings, criteria } };
}

/** Parses the answer of a branch's reviewer, or returns undefined if it does not end with a verdict. */
export function readReview(answer: string): Review | undefined {
  const parsed = parseReview(answer, []);
  return 'review' in parsed ? parsed.review : undefined;
}

export function describeFinding({ severity, title, file, line, detail }: ReviewFinding): string {
  const place = file ? ` (${file}${line ? `:${line}` : ''})` : '';
  return `${severity}: ${title}${place}${detail ? `. ${detail}` : ''}`;
}

/** A line for each unmet criterion, then a line for each finding. */
export function describeObjections({ criteria = [], findings }: Omit<Review, 'verdict'>): string[] {
  return [...criteria.filter(({ met }) => !met).map(describeCriterion), ...findings.map(describeFinding)];
}

/** Why a reviewer rejected the work: the first unmet criterion, or else the most severe finding. */
export function rejectionReason({ criteria = [], findings }: Review): string {
  const unmet = criteria.find(({ met }) => !met);
  return unmet
    ? `"${oneLine(unmet.criterion)}" is not met`
    : oneLine(findings[0]?.title ?? 'it gave no reason');
}
