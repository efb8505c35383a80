import { totalsOf } from '../ledger/entries.ts';
import { costMarkdown, tableLines } from '../ledger/markdown.ts';
import type { LedgerEntry } from '../ledger/schema.ts';
import { describeAgentCall, describeEntry, shortCommit, totalsCells } from '../ledger/text.ts';
import type { TaskView } from '../reporting/status.ts';
import {
  describeCriterion,
  describeUnfinished,
  proofLabels,
  proofWarnings,
} from '../reporting/text/proof.ts';
import { escapeMarkdown, oneLine } from '../text.ts';
import { describeFinding } from '../verification/review/review.ts';
import type { MergedFinding } from './findings.ts';

const [BEGIN, END] = ['<!-- ralph: begin -->', '<!-- ralph: end -->'];
/**
 * Character limits for the parts of the description. The table of tasks, the criteria and the attempts share
 * `tasks`, in that order. The sum leaves room for what people add, under GitHub's limit of 65,536 characters.
 */
const ROOM = { tasks: 42_000, open: 5000, findings: 8000 };

export interface PullRequestReport {
  tasks: (Pick<
    TaskView,
    'id' | 'title' | 'status' | 'proof' | 'criteria' | 'unfinished' | 'reason' | 'commit' | 'ledger'
  > & {
    verify: string | null;
  })[];
  projectCheck: string | null;
  /** Null if the branch has not been reviewed. */
  findings: MergedFinding[] | null;
  /** Why the pull request is a draft, and any objection that the user overrode to publish it. */
  warnings: string[];
  /** The ledger of the whole plan, which in a stack has more tasks than one pull request. */
  ledger: { ofTasks: LedgerEntry[]; other: LedgerEntry[] };
  issue: number | null;
  /** The branch that the work is for, if it is not the default branch. A merge into it closes no issue. */
  otherBase?: string;
}

/**
 * Escapes text for GitHub. A zero-width space keeps an agent's words from mentioning a person or closing an
 * issue.
 */
const text = (value: string, limit = 120): string =>
  escapeMarkdown(oneLine(value, limit)).replace(/[@#]|GH-|(?<=:)\/\//gi, '$&\u200b');

/** Joins as many items as fit in `room` characters, and counts the rest. */
function capped(items: readonly string[], room: number): string {
  let left = room;
  const shown = items.filter((item) => {
    left -= item.length + 1;
    return left >= 0;
  });
  const more = items.length - shown.length;
  return [...shown, ...(more > 0 ? [`\n…and ${more} more.`] : [])].join('\n');
}

function criteriaItem({ id, title, criteria, unfinished }: PullRequestReport['tasks'][number]): string {
  const lines = [...(unfinished ? [describeUnfinished(unfinished)] : []), ...criteria.map(describeCriterion)];
  return [`- **${text(id, 40)}** ${text(title)}`, ...lines.map((line) => `  - ${text(line, 500)}`)].join(
    '\n',
  );
}

function attemptsItem({ id, ledger }: PullRequestReport['tasks'][number]): string {
  const lines = ledger.flatMap((entry) => [
    `  - ${text(describeEntry(entry), 200)}`,
    ...entry.calls.map((call) => `    - ${text(describeAgentCall(call), 200)}`),
  ]);
  return [`- **${text(id, 40)}**`, ...lines].join('\n');
}

function issueLine(issue: number, isFinished: boolean, otherBase: string | undefined): string {
  if (!isFinished) return `Part of #${issue}`;
  return otherBase === undefined
    ? `Closes #${issue}`
    : `For #${issue}. GitHub leaves it open after a merge into ${text(otherBase)}, which is not the default branch.`;
}

export function pullRequestBody({
  tasks,
  projectCheck,
  findings,
  warnings,
  ledger,
  issue,
  otherBase,
}: PullRequestReport): string {
  const done = tasks.filter(({ status }) => status === 'done');
  const rows = done.map((task) => [
    text(task.id, 40),
    text(task.title),
    proofLabels(task).join('; '),
    text(task.verify ?? ''),
    shortCommit(task.commit ?? ''),
    ...totalsCells(totalsOf(task.ledger)),
  ]);
  const headings = ['Id', 'Title', 'Proof', 'Its own check', 'Commit', 'Cost', 'Tokens', 'Time'];
  const table = capped(tableLines(headings, rows), ROOM.tasks);
  const proofs = capped(
    done.filter(({ criteria }) => criteria.length > 0).map(criteriaItem),
    ROOM.tasks - table.length,
  );
  const attempts = capped(
    tasks.filter((task) => task.ledger.length > 0).map(attemptsItem),
    ROOM.tasks - table.length - proofs.length,
  );
  const open = tasks
    .filter(({ status }) => status !== 'done' && status !== 'skipped')
    .map(
      ({ id, title, reason, unfinished }) =>
        `- ${text(id, 40)} ${text(title)}${reason ? `: ${text(reason, 200)}` : ''}${unfinished ? ` (${text(describeUnfinished(unfinished))})` : ''}`,
    );
  const found = findings?.map(
    (finding) => `- ${text(describeFinding(finding), 400)} (${finding.reviewers.join(', ')})`,
  );
  const sections = [
    ...[...warnings, ...proofWarnings(tasks)].map((warning) => `> **Note:** ${text(warning, 400)}`),
    table && `## Tasks\n\n${table}`,
    proofs && `## What proved each task\n\n${proofs}`,
    open.length > 0 && `## Unfinished\n\n${capped(open, ROOM.open)}`,
    `## Checks\n\n${projectCheck ? `The project check is: ${text(projectCheck, 400)}` : 'The project has no check of its own.'}`,
    `## Review\n\n${found ? capped(found, ROOM.findings) || 'No findings.' : 'The branch as a whole has not been reviewed.'}`,
    `## Cost\n\n${costMarkdown(ledger.ofTasks, ledger.other, (name) => text(name, 50))}`,
    attempts && `<details><summary>Each attempt</summary>\n\n${attempts}\n\n</details>`,
    issue !== null && issueLine(issue, open.length === 0, otherBase),
  ];
  return [BEGIN, ...sections.filter(Boolean), END].join('\n\n');
}

/** Replaces ralph's part of a pull request's description, and keeps what people have written around it. */
export function mergedBody(existing: string, body: string): string {
  const [start, end] = [existing.indexOf(BEGIN), existing.lastIndexOf(END)];
  return start === -1 || end < start
    ? `${existing}\n\n${body}`.trim()
    : existing.slice(0, start) + body + existing.slice(end + END.length);
}
