// Follows each review finding to what became of it.
import type { LedgerEntry } from '../../ledger/schema.ts';
import { shortCommit } from '../../ledger/text.ts';
import { fixTitleOf, isDuplicate, type MergedFinding } from '../../pipeline/findings.ts';
import { listed } from '../../text.ts';
import { describeCriterion } from '../../verification/review/criterion.ts';
import { describeFinding, type Review } from '../../verification/review/review.ts';
import { taskLabel } from '../labels.ts';
import type { TaskView } from '../status.ts';

export interface TracedFinding {
  finding: string;
  /** What became of it, as one or more sentences. */
  fate: string;
  open: boolean;
  severe: boolean;
}

export interface ReviewedAttempt {
  entry: LedgerEntry;
  /** The last review of this attempt that gave a verdict. */
  review: Review | null;
  proof: TaskView['proof'];
  /** The builder's own account of its work. */
  note: string | null;
}

function fateAfter(landing: ReviewedAttempt): Pick<TracedFinding, 'fate' | 'open'> {
  const { entry, review, proof, note } = landing;
  const where = `attempt ${entry.number}${entry.commit ? ` (${shortCommit(entry.commit)})` : ''}`;
  const said = note ? ` The builder says: ${note}` : '';
  if (review?.verdict === 'approve')
    return { open: false, fate: `Fixed in ${where}, which the reviewer approved.${said}` };
  if (proof === 'approved')
    return { open: false, fate: `A person approved ${where} in the reviewer's place.` };
  return { open: true, fate: `The task landed in ${where} without another review.${said}` };
}

/** The findings of a task's reviews. One that several reviews repeat is listed once, where it was last made. */
export function traceTaskFindings(attempts: readonly ReviewedAttempt[]): TracedFinding[] {
  return attempts.flatMap(({ entry, review }, index) => {
    if (!review) return [];
    const later = attempts.slice(index + 1);
    const laterReviews = later.flatMap((one) => one.review ?? []);
    const landing = later.find((one) => one.entry.outcome === 'landed');
    const fate =
      review.verdict === 'approve'
        ? { open: true, fate: 'Not fixed: the reviewer approved the work all the same.' }
        : landing
          ? fateAfter(landing)
          : { open: true, fate: 'Not fixed: no later attempt has landed.' };
    const unmet = (review.criteria ?? []).filter(
      ({ met, criterion }) =>
        !met &&
        !laterReviews.some((one) => one.criteria?.some((it) => !it.met && it.criterion === criterion)),
    );
    const findings = review.findings.filter(
      (finding) => !laterReviews.some((one) => one.findings.some((it) => isDuplicate(it, finding))),
    );
    return [
      ...unmet.map((one) => ({ finding: describeCriterion(one), severe: true })),
      ...findings.map((one) => ({ finding: describeFinding(one), severe: one.severity === 'P1' })),
    ].map(({ finding, severe }) => ({ finding: `Attempt ${entry.number}, ${finding}`, severe, ...fate }));
  });
}

/** The findings of a pipeline's reviews of its branch, given oldest first. Each is listed once. */
export function traceBranchFindings(
  reviews: readonly (readonly MergedFinding[])[],
  tasks: readonly TaskView[],
): TracedFinding[] {
  const all = reviews.flatMap((findings, round) => findings.map((finding) => ({ finding, round })));
  return all.flatMap(({ finding, round }) => {
    const same = all.filter((other) => isDuplicate(other.finding, finding));
    if (same.some((other) => other.round > round)) return [];
    const titles = same.map((one) => fixTitleOf(one.finding));
    const fix = tasks.findLast(({ title }) =>
      titles.some((one) => title === one || title.startsWith(`${one} (review of `)),
    );
    const open = round === reviews.length - 1;
    const landed = fix?.status === 'done' && `${fix.id}${fix.commit ? ` (${shortCommit(fix.commit)})` : ''}`;
    const traced = (fate: string, isOpen = open): TracedFinding => ({
      finding: `${describeFinding(finding)} [${listed(finding.reviewers)}]`,
      severe: finding.severity === 'P1',
      open: isOpen,
      fate,
    });
    if (!fix)
      return traced(open ? 'Not fixed.' : 'No task was added for it, and the next review did not find it.');
    if (!landed) return traced(`Not fixed: its task ${fix.id} is ${taskLabel(fix)}.`, true);
    if (!open) return traced(`Fixed by ${landed}, and the next review did not find it.`);
    return same.length > 1
      ? traced(`${landed} was meant to fix it, but the last review found it again.`)
      : traced(`${landed} was meant to fix it. The branch has not been reviewed since.`);
  });
}
