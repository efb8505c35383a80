import * as z from 'zod';
import { errorAt, type Problem } from '../../../domain/plan/task.ts';

const text = z.string().nullish();
const issueSchema = z.object({
  id: z.string().min(1),
  title: text,
  description: text,
  design: text,
  acceptance_criteria: text,
  notes: text,
  status: text,
  close_reason: text,
  priority: z.number().nullish(),
  issue_type: text,
  created_at: text,
  updated_at: text,
  defer_until: text,
  pinned: z.boolean().nullish(),
  is_template: z.boolean().nullish(),
  ephemeral: z.boolean().nullish(),
  comments: z.array(z.object({ text })).nullish(),
  dependencies: z.array(z.object({ depends_on_id: z.string(), type: text })).nullish(),
});
/** The lines of an export that are not issues: its header, and the notes that `bd remember` stores. */
const otherRecordSchema = z.union([
  z.object({ _schema: z.string() }),
  z.object({ _type: z.literal('memory') }),
]);

/** An issue, with the number of its line. */
export type Issue = z.infer<typeof issueSchema> & { line: number };

/** The reason that ralph gives when it closes an issue that the user skipped. beads has no such status. */
export const SKIP_REASON = 'Skipped in ralph';

export function readIssues(lines: readonly string[]): { issues: Issue[]; problems: Problem[] } {
  const issues: Issue[] = [];
  const problems: Problem[] = [];
  for (const [index, source] of lines.entries()) {
    if (source.trim() === '') continue;
    const line = index + 1;
    let record: unknown;
    try {
      record = JSON.parse(source.trim());
    } catch {
      const isMarker = /^([<=>|])\1{6}/.test(source);
      problems.push(
        errorAt(line, isMarker ? 'this is an unresolved merge conflict' : 'this line is not one JSON object'),
      );
      continue;
    }
    const { data, error } = issueSchema.safeParse(record);
    if (data) issues.push({ ...data, line });
    else if (!otherRecordSchema.safeParse(record).success) {
      const field = error.issues[0]?.path.join('.') || 'id';
      problems.push(errorAt(line, `this issue's "${field}" is missing or has the wrong type`));
    }
  }
  return { issues, problems };
}

/** The types that beads uses to coordinate agents. `bd ready` never offers them as work. */
const NOT_WORK = ['gate', 'molecule', 'message', 'event', 'merge-request', 'agent', 'role', 'rig'];

/** Says why an issue is not a task, or returns undefined if it is a task. */
export function whyNotATask(issue: Issue): string | undefined {
  if (issue.status === 'tombstone') return 'deleted';
  if (issue.status === 'pinned' || issue.pinned) return 'pinned';
  if (issue.is_template) return 'a template';
  if (issue.ephemeral) return 'ephemeral';
  return NOT_WORK.includes(issue.issue_type ?? '') ? `of the type "${issue.issue_type}"` : undefined;
}
