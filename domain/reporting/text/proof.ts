// The wording of what proved a task. The dashboard page and the extension bundle this module.
import { grouped, listed } from '../../text.ts';
import type { CheckKind, CheckPurpose } from '../../verification/checks/project-check.ts';
import type { TaskProof } from '../../verification/evidence.ts';
import { PROOFS, type Proof } from '../../verification/proof.ts';

interface ProvedTask {
  id: string;
  status: string;
  proof: Proof | null;
  unfinished: string | null;
}

/** The short labels to show beside a task in a list. */
export function proofLabels({ proof, unfinished }: Pick<ProvedTask, 'proof' | 'unfinished'>): string[] {
  return [...(proof ? [PROOFS[proof]] : []), ...(unfinished ? ['builder unfinished'] : [])];
}

export function describeUnfinished(unfinished: string): string {
  return `builder unfinished: ${unfinished}`;
}

export function describeCriterion({ criterion, evidence }: TaskProof['criteria'][number]): string {
  return evidence === null ? `? ${criterion} — not proved` : `✓ ${criterion}${evidence && ` — ${evidence}`}`;
}

function doubtfulIds(tasks: readonly ProvedTask[]): { unproved: string[]; unfinished: string[] } {
  const done = tasks.filter(({ status }) => status === 'done');
  return {
    unproved: done.filter(({ proof }) => proof === 'unproved').map(({ id }) => id),
    unfinished: done.filter(({ unfinished }) => unfinished).map(({ id }) => id),
  };
}

/** Text to append to "5/8 tasks done", such as " (2 unproved)". Empty if there is nothing to warn of. */
export function proofCounts(tasks: readonly ProvedTask[]): string {
  const { unproved, unfinished } = doubtfulIds(tasks);
  const counts = [
    unproved.length > 0 && `${grouped(unproved.length)} unproved`,
    unfinished.length > 0 && `${grouped(unfinished.length)} from an unfinished builder`,
  ].filter(Boolean);
  return counts.length > 0 ? ` (${counts.join(', ')})` : '';
}

/** Sentences that name the tasks that landed unproved, and those that landed although their builder did not finish. */
export function proofWarnings(tasks: readonly ProvedTask[]): string[] {
  const { unproved, unfinished } = doubtfulIds(tasks);
  return [
    unproved.length > 0 && `${listed(unproved)} landed unproved, because review was off.`,
    unfinished.length > 0 && `${listed(unfinished)} landed although the builder was unfinished.`,
  ].filter((line) => line !== false);
}

/** The code that a check ran on, if that was neither the candidate nor a commit of the branch. */
export const CHECKED_CODE = {
  base: 'before the work',
  base_tests: "with the base's tests",
  without_builders_tests: "without the builder's tests",
  base_with_new_tests: 'with the new tests on the old code',
  without_plan: 'without the plan',
} as const;

/** The fields that a `check` event and a check's verdict share. Release 0.1.0 recorded no `kind` and no `on`. */
interface CheckRecord {
  name: string;
  kind?: CheckKind | 'task';
  on?: CheckPurpose;
  baseline: boolean;
}

export function checkLabel({
  name,
  kind,
  baseline,
  on = baseline ? 'base_tests' : 'candidate',
}: CheckRecord): string {
  const subject = `${kind === undefined || kind === 'test' ? name : kind} check`;
  return on === 'candidate' || on === 'commit' ? subject : `${subject}, ${CHECKED_CODE[on]}`;
}

/** Whether a check ran only to measure what the work changes, so that a failure is no fault of the work. */
export function isMeasurement({ on }: CheckRecord): boolean {
  return (
    on === 'base' || on === 'without_builders_tests' || on === 'base_with_new_tests' || on === 'without_plan'
  );
}
