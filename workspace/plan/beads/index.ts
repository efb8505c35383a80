import { groupBy } from '../../../domain/collections.ts';
import {
  errorAt,
  NORMAL_PRIORITY,
  newTask,
  type Problem,
  type Task,
  warningAt,
} from '../../../domain/plan/task.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { type StatedStatus, statusFields } from '../fields/status-words.ts';
import type { Documents, ParsedPlan } from '../format.ts';
import { appendLines } from '../text-edits.ts';
import { checkInCriteria } from '../tracker-tasks.ts';
import { linkTasks } from './dependencies.ts';
import { type Issue, readIssues, SKIP_REASON, whyNotATask } from './issues.ts';
import { newIssueLine, withNote, withStatus } from './writing.ts';

const STATUSES = new Map<string, StatedStatus>([
  ['open', 'todo'],
  ['in_progress', 'started'],
  ['hooked', 'started'],
  ['blocked', 'blocked'],
  ['deferred', 'skipped'],
  ['closed', 'done'],
]);

/** Reads beads' `issues.jsonl`, which has one issue on each line. */
export function readBeadsPlan(documents: Documents): ParsedPlan {
  const lines = documents.plan.split('\n');
  const { issues, problems } = readIssues(lines);
  // The file is sorted by id, which is a hash. Among issues of equal priority, the oldest runs first.
  const created = (issue: Issue): number => Date.parse(issue.created_at ?? '') || Number.MAX_SAFE_INTEGER;
  const work = issues.filter((issue) => !whyNotATask(issue)).sort((a, b) => created(a) - created(b));
  const tasks = new Map(work.map((issue) => [issue, taskOf(issue, problems)]));
  const deferred = new Set([...tasks].flatMap(([issue, task]) => (isDeferred(issue) ? task : [])));
  const byId = new Map(work.map((issue) => [issue.id, issue]));

  const edit = (changes: [id: string, change: (line: string, issue: Issue) => string][]): Documents => {
    const edited = [...lines];
    for (const [id, change] of changes) {
      const issue = byId.get(id);
      if (issue) edited[issue.line - 1] = change(edited[issue.line - 1] ?? '', issue);
    }
    return { ...documents, plan: edited.join('\n') };
  };
  return {
    format: 'beads',
    tasks: [...tasks.values()],
    problems: [...problems, ...linkTasks(tasks, issues, deferred), ...describeNotTaken(issues)],
    context: '',
    statusInLog: false,
    mark: (marks) =>
      edit(marks.map(({ taskId, status }) => [taskId, (line, issue) => withStatus(line, issue, status)])),
    clarify: (taskId, text) => edit([[taskId, (line, issue) => withNote(line, issue, text)]]),
    add: (task) => ({ ...documents, plan: appendLines(documents.plan, [newIssueLine(issues, task)]) }),
  };
}

function isDeferred({ status, defer_until }: Issue): boolean {
  return status === 'deferred' || (status !== 'closed' && Date.parse(defer_until ?? '') > Date.now());
}

function taskOf(issue: Issue, problems: Problem[]): Task {
  const { id, line } = issue;
  const title = oneLine(issue.title ?? '', 300);
  if (!title) problems.push(errorAt(line, 'this issue has no "title"'));
  const stated = STATUSES.get(issue.status || 'open');
  const custom = `the custom status "${oneLine(issue.status ?? '', 40)}"`;
  if (!stated)
    problems.push(warningAt(line, `${id} has ${custom}, so it is not run; set it to "open" to run it`));
  const skipped = isDeferred(issue) || (stated === 'done' && issue.close_reason === SKIP_REASON);
  const acceptance = (issue.acceptance_criteria ?? '')
    .split('\n')
    .map((text) => text.trim().replace(/^(?:[-*+]|\d+[.)]) +(?:\[.\] +)?/, ''))
    .filter((text) => text !== '' && !/^#+ /.test(text));
  const comments = issue.comments?.map(({ text }) => `- ${text}`).join('\n');
  return newTask({
    id,
    title,
    line,
    ...statusFields(skipped ? 'skipped' : (stated ?? 'blocked')),
    blocker: stated ? null : `It has ${custom}.`,
    priority: issue.priority ?? NORMAL_PRIORITY,
    acceptance,
    verify: checkInCriteria(acceptance),
    description: [
      issue.description,
      issue.design && `Design:\n${issue.design}`,
      issue.notes && `Notes:\n${issue.notes}`,
      comments && `Comments:\n${comments}`,
    ]
      .filter(Boolean)
      .join('\n\n'),
  });
}

/** One warning for each reason why issues that are neither closed nor deleted were left out. */
function describeNotTaken(issues: readonly Issue[]): Problem[] {
  const left = issues.filter(
    (issue) => !['closed', 'tombstone'].includes(issue.status ?? '') && whyNotATask(issue),
  );
  return [...groupBy(left, (issue) => whyNotATask(issue) ?? '')].map(([reason, group]) =>
    warningAt(
      group[0]?.line ?? 1,
      `an issue that is ${reason} is not a task: ${listed(group.map(({ id, line }) => `${id} on line ${line}`))}`,
    ),
  );
}
