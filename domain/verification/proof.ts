import type { AttemptInput, Refusal } from '../attempt/attempt.ts';

/** What showed a task to be done, and how that is put to a person. */
export const PROOFS = {
  tested: 'tested',
  reviewed: 'reviewed, not tested',
  approved: 'approved by you, not tested',
  documentation: 'documentation only, not tested',
} as const;
export type Proof = keyof typeof PROOFS;

/** What the gates make of an attempt's files before any check has run. */
export interface Inspection {
  tree: string;
  changed: boolean;
  /** Set if the work may not land, whoever approves. */
  refusal: Refusal | null;
  /** What only a reviewer or a person can settle. */
  concerns: string[];
  /** The new code with the base's tests and check settings. Each check must pass on one of these trees too. */
  baselines: string[];
  /** The tasks whose own check cannot be expected to pass on those, as it is about a test that is new. */
  exempt: string[];
  /** Lines of existing tests or check settings have been changed or removed. */
  rewritesTests: boolean;
  documentationOnly: boolean;
  /** The project had no check, and these files have one. */
  addsCheck: boolean;
  /** Some gates are still to be applied, once the checks have run. */
  lateGates: boolean;
}

/** What the checks showed. */
export interface Checked {
  /** Null if it was not run. */
  projectPassed: boolean | null;
  /** A check that passes, but not with the base's tests. */
  failsAtBase: boolean;
}

/** A check that the same agent has just written proves nothing by itself. */
function isTested({ task, projectCheck }: AttemptInput, { projectPassed }: Checked): boolean {
  return task.hasOwnCheck || (projectCheck !== 'none' && projectPassed === true);
}

/** Why a reviewer must decide; empty if the machine can. */
export function reasonsToReview(input: AttemptInput, inspection: Inspection, checked: Checked): string[] {
  const { concerns, changed, rewritesTests, documentationOnly } = inspection;
  const unchecked = !isTested(input, checked) && !(documentationOnly && input.projectCheck !== 'none');
  return [
    ...concerns,
    checked.failsAtBase && 'the checks pass only with the changes to existing tests or check settings',
    rewritesTests &&
      checked.projectPassed === false &&
      'existing tests were rewritten while the project check fails',
    !changed &&
      !input.task.standsForParts &&
      'the agent changed nothing, and says that the task was already satisfied',
    unchecked && 'no check proves this task',
    input.reviewEach && 'every task is reviewed',
  ].filter((reason) => reason !== false);
}

export function proofOf(
  input: AttemptInput,
  checked: Checked,
  judged: 'reviewed' | 'approved' | null,
): Proof {
  return isTested(input, checked) ? 'tested' : (judged ?? 'documentation');
}
