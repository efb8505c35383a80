import type { TaskView } from '../reporting/status.ts';
import { describeUsage, type Usage } from '../run/usage.ts';
import { escapeMarkdown, oneLine } from '../text.ts';
import { PROOFS } from '../verification/proof.ts';
import { describeFinding } from '../verification/review.ts';
import type { MergedFinding } from './findings.ts';

const [BEGIN, END] = ['<!-- ralph: begin -->', '<!-- ralph: end -->'];
/** These keep the body under GitHub's limit of 65,536 characters. */
const ROWS_SHOWN = 100;
const FINDINGS_SHOWN = 25;

export interface PullRequestReport {
  tasks: (Pick<TaskView, 'id' | 'title' | 'status' | 'proof' | 'reason'> & { verify: string | null })[];
  projectCheck: string | null;
  /** Null if the branch has not been reviewed. */
  findings: MergedFinding[] | null;
  /** Why the pull request is a draft, and any objection that the user overrode to publish it. */
  warnings: string[];
  usage: Usage;
  issue: number | null;
}

/**
 * Escapes text for GitHub. A zero-width space keeps an agent's words from mentioning a person or closing an
 * issue.
 */
const text = (value: string, limit = 120): string =>
  escapeMarkdown(oneLine(value, limit)).replace(/[@#]|GH-|(?<=:)\/\//gi, '$&\u200b');

function capped(lines: readonly string[], limit: number): string {
  return [
    ...lines.slice(0, limit),
    ...(lines.length > limit ? [`\n…and ${lines.length - limit} more.`] : []),
  ].join('\n');
}

export function pullRequestBody({
  tasks,
  projectCheck,
  findings,
  warnings,
  usage,
  issue,
}: PullRequestReport): string {
  const rows = tasks
    .filter(({ status }) => status === 'done')
    .map(
      ({ id, title, proof, verify }) =>
        `| ${text(id, 40)} | ${text(title)} | ${proof ? PROOFS[proof] : ''} | ${text(verify ?? '')} |`,
    );
  const open = tasks
    .filter(({ status }) => status !== 'done' && status !== 'skipped')
    .map(
      ({ id, title, reason }) => `- ${text(id, 40)} ${text(title)}${reason ? `: ${text(reason, 200)}` : ''}`,
    );
  const found = findings?.map(
    (finding) => `- ${text(describeFinding(finding), 400)} (${finding.reviewers.join(', ')})`,
  );
  const sections = [
    ...warnings.map((warning) => `> **Note:** ${text(warning, 400)}`),
    rows.length > 0 &&
      `## Tasks\n\n| Id | Title | Proof | Its own check |\n|---|---|---|---|\n${capped(rows, ROWS_SHOWN)}`,
    open.length > 0 && `## Unfinished\n\n${capped(open, FINDINGS_SHOWN)}`,
    `## Checks\n\n${projectCheck ? `The project check is: ${text(projectCheck, 400)}` : 'The project has no check of its own.'}`,
    `## Review\n\n${found ? capped(found, FINDINGS_SHOWN) || 'No findings.' : 'The branch as a whole has not been reviewed.'}`,
    `## Cost\n\n${describeUsage(usage)}`,
    issue !== null && `${open.length > 0 ? 'Part of' : 'Closes'} #${issue}`,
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
