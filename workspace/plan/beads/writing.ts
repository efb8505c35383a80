import { applyEdits, modify } from 'jsonc-parser';
import type { PlanStatus } from '../../../domain/plan/task.ts';
import { digest } from '../../store/digest.ts';
import type { NewTask } from '../format.ts';
import { criterionFor } from '../tracker-tasks.ts';
import { type Issue, SKIP_REASON } from './issues.ts';

const STATUS_WORDS = { todo: 'open', done: 'closed', skipped: 'closed', blocked: 'blocked' };

/**
 * The time of a change. `bd import` keeps the database's version of an issue unless the file's version is
 * newer, so this is later than the issue's last change even if the clocks disagree.
 */
function timeOfChange(issue?: Issue): string {
  const earliest = (Date.parse(issue?.updated_at ?? '') || 0) + 1000;
  return new Date(Math.max(Date.now(), earliest)).toISOString().replace(/\.\d+/, '');
}

/** Sets fields in an issue's line, or removes those that are undefined. Every other byte stays. */
function withFields(line: string, fields: Record<string, string | undefined>): string {
  const start = line.indexOf('{');
  const edited = Object.entries(fields).reduce(
    (json, [key, value]) => applyEdits(json, modify(json, [key], value, {})),
    line.slice(start),
  );
  return line.slice(0, start) + edited;
}

export function withStatus(line: string, issue: Issue, status: PlanStatus): string {
  const now = timeOfChange(issue);
  return withFields(line, {
    status: STATUS_WORDS[status],
    updated_at: now,
    // beads refuses a closed issue without this time, and any other issue with it.
    closed_at: STATUS_WORDS[status] === 'closed' ? now : undefined,
    close_reason: status === 'skipped' ? SKIP_REASON : undefined,
    ...(status === 'todo' && { defer_until: undefined }),
  });
}

export function withNote(line: string, issue: Issue, note: string): string {
  const notes = [issue.notes, note].filter(Boolean).join('\n\n');
  return withFields(line, { notes, updated_at: timeOfChange(issue) });
}

/** The line of a new issue. Its id is the project's prefix and a hash, like the ids that `bd create` gives. */
export function newIssueLine(issues: readonly Issue[], task: NewTask): string {
  const prefix = /^(.+)-[^-]+$/.exec(issues.at(-1)?.id ?? '')?.[1] ?? 'bd';
  const id = task.id ?? `${prefix}-${digest(`${issues.length} ${task.title}`, 6)}`;
  const now = timeOfChange();
  const link = (type: string) => (target: string) => ({
    issue_id: id,
    depends_on_id: target,
    type,
    created_at: now,
  });
  const dependencies = [
    ...(task.parent ? [task.parent.id] : []).map(link('parent-child')),
    ...(task.dependsOn ?? []).map(link('blocks')),
  ];
  return JSON.stringify({
    id,
    title: task.title,
    description: task.notes,
    acceptance_criteria: task.verify && criterionFor(task.verify),
    status: 'open',
    priority: task.parent?.priority ?? 2,
    issue_type: 'task',
    created_at: now,
    updated_at: now,
    dependencies: dependencies.length > 0 ? dependencies : undefined,
  });
}
