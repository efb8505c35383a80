// The document that `ralph report` writes.
import { totalsOf } from '../../ledger/entries.ts';
import {
  describeAgentCall,
  describeCause,
  describeEntry,
  describeTotals,
  shortCommit,
} from '../../ledger/text.ts';
import type { MergedFinding } from '../../pipeline/findings.ts';
import { formatDuration, grouped, listed, plural } from '../../text.ts';
import { PROOFS } from '../../verification/proof.ts';
import type { StampedEvent } from '../events.ts';
import { taskLabel } from '../labels.ts';
import type { Status, TaskView } from '../status.ts';
import {
  type ReviewedAttempt,
  type TracedFinding,
  traceBranchFindings,
  traceTaskFindings,
} from './findings.ts';
import {
  costSection,
  documentOf,
  listSection,
  markdownText,
  needsYouSection,
  openingSections,
  proofLines,
  type Section,
  tasksSection,
  withCommands,
} from './summary.ts';

const FILES_NAMED = 8;

/** A commit's changes, without ralph's own edits of the plan. A binary file has no lines. */
export interface CommitStat {
  commit: string;
  subject: string;
  files: { path: string; added: number; removed: number }[];
}

export interface TaskFacts {
  commits: CommitStat[];
  attempts: ReviewedAttempt[];
}

export interface ReportFacts {
  status: Status;
  /** The run's events, without its agents' output. */
  events: readonly StampedEvent[];
  /** In the order of `status.tasks`. */
  tasks: readonly TaskFacts[];
  /** The findings of each review of a pipeline's branch, oldest first. */
  branchReviews: readonly (readonly MergedFinding[])[];
}

const text = (value: string): string => markdownText(value, 1200);
const bullets = (label: string, items: readonly string[]): Section =>
  items.length > 0 && `**${label}**\n\n${items.map((item) => `- ${item}`).join('\n')}`;
const findingItem = ({ finding, fate }: TracedFinding): string => `${text(finding)}\n  - ${text(fate)}`;

function commitItem({ commit, subject, files }: CommitStat): string {
  const lines = (changed: CommitStat['files']): string =>
    `+${grouped(changed.reduce((sum, one) => sum + one.added, 0))} −${grouped(changed.reduce((sum, one) => sum + one.removed, 0))}`;
  const largest = files.toSorted((a, b) => b.added + b.removed - (a.added + a.removed));
  const names = largest.map(
    (file) => `${file.path} (${file.added + file.removed > 0 ? lines([file]) : 'no lines'})`,
  );
  const stat =
    files.length > 0
      ? `${plural(files.length, 'file')}, ${lines(files)}: ${text(listed(names, FILES_NAMED))}`
      : 'It changes only the plan.';
  return `\`${shortCommit(commit)}\` ${text(subject)}\n  - ${stat}`;
}

function taskSections(task: TaskView, { commits }: TaskFacts, findings: readonly TracedFinding[]): Section[] {
  if (task.ledger.length === 0 && task.proof === null) return [];
  const state = [taskLabel(task), task.proof && PROOFS[task.proof], describeTotals(totalsOf(task.ledger))];
  const attempts = task.ledger.map((entry) =>
    [describeEntry(entry), ...(entry.reason ? [entry.reason] : []), ...entry.calls.map(describeAgentCall)]
      .map(text)
      .join('\n  - '),
  );
  return [
    `### ${text(task.id)} ${text(task.title)}`,
    state.filter(Boolean).join(' · '),
    bullets(commits.length > 1 ? 'Commits' : 'Commit', commits.map(commitItem)),
    bullets('Proof', task.status === 'done' ? proofLines(task) : []),
    bullets('Review findings', findings.map(findingItem)),
    bullets('Attempts', attempts),
  ];
}

function whySkipped({ reason, ledger }: TaskView): string {
  if (reason) return `skipped (${text(reason)})`;
  const attempts = ledger.filter(({ kind }) => kind === 'attempt');
  const cause = attempts.at(-1)?.cause;
  return attempts.length === 0
    ? 'marked as skipped in the plan before any attempt'
    : `marked as skipped after ${plural(attempts.length, 'attempt')}${cause ? ` (${describeCause(cause)})` : ''}`;
}

const named = (task: TaskView): string => `**${text(task.id)}** ${text(task.title)}`;

/** The open tasks of a run that has stopped, other than those that need the reader. */
function openItems({ tasks, ending }: Status): string[] {
  return (ending ? tasks : [])
    .filter(({ status }) => status === 'todo')
    .map((task) => `${named(task)}: ${task.ledger.length > 0 ? 'not finished' : 'not started'}.`);
}

/** What was left out or not checked. */
function skippedItems({ status, events, branchReviews }: ReportFacts): string[] {
  const tasks = status.tasks.flatMap((task) => {
    if (task.status === 'skipped') return `${named(task)}: ${whySkipped(task)}.`;
    if (task.status === 'done' && task.proof === null && task.ledger.length > 0)
      return `${named(task)}: marked as done without being verified.`;
    return [];
  });
  const checks = events.flatMap((event) =>
    event.event === 'check' && event.required === false && !event.passed
      ? `A check that already failed was not required to pass: ${text(event.command)}`
      : [],
  );
  const unreviewed = status.pipeline && status.ending && branchReviews.length === 0;
  return [...tasks, ...checks, ...(unreviewed ? ['The branch as a whole has not been reviewed.'] : [])];
}

function describeTimes(events: readonly StampedEvent[]): Section {
  const [first, last] = [events[0], events.at(-1)].map((event) => Date.parse(event?.timestamp ?? ''));
  if (!first || !last) return null;
  return `The run started at ${new Date(first).toLocaleString()}, and has taken ${formatDuration(last - first)}.`;
}

export function reportMarkdown(facts: ReportFacts): string {
  const { status, events } = facts;
  const tasks = status.tasks.map((task, index) => {
    const own = facts.tasks[index] ?? { commits: [], attempts: [] };
    return { task, own, findings: traceTaskFindings(own.attempts) };
  });
  const ofBranch = traceBranchFindings(facts.branchReviews, status.tasks);
  const needsReader = ({ open, severe }: TracedFinding): boolean => open && severe;
  const unfixed = [
    ...ofBranch.filter(needsReader).map(findingItem),
    ...tasks.flatMap(({ task, findings }) =>
      task.status === 'done'
        ? findings.filter(needsReader).map((one) => `**${text(task.id)}** ${findingItem(one)}`)
        : [],
    ),
  ];
  const urls = [
    ...events.flatMap((event) => (event.event === 'pull_request' ? event.url : [])),
    status.pipeline?.url ?? '',
  ];
  const details = tasks.flatMap(({ task, own, findings }) => taskSections(task, own, findings));
  const warnings = events.flatMap((event) => {
    if (event.event === 'warning') return withCommands(event.message, 1200);
    if (event.event === 'regression' && event.status !== 'found') return withCommands(event.message, 1200);
    if (event.event === 'fallback') return text(`${event.to} took over from ${event.from}: ${event.reason}`);
    return event.event === 'waiting' ? `Waited: ${text(event.reason)}` : [];
  });
  return documentOf([
    ...openingSections(status),
    describeTimes(events),
    needsYouSection(status, unfixed),
    listSection(
      'Pull requests',
      urls.flatMap((url) => (/^https?:[^\s<>]+$/.test(url) ? `<${url}>` : [])),
    ),
    tasksSection(status),
    details.length > 0 && '## Each task',
    ...details,
    listSection(
      'Review of the branch',
      ofBranch.length === 0 && facts.branchReviews.length > 0 ? ['No findings.'] : ofBranch.map(findingItem),
    ),
    listSection('Still to do', openItems(status)),
    listSection('Skipped', skippedItems(facts)),
    costSection(status),
    listSection('Warnings', warnings),
  ]);
}
