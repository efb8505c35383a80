import type { SealedSubmission, SubmissionResult } from '../../domain/remote/submission.ts';
import { perform, trusted } from '../shared/activities.ts';

/** Has any of a team's workers start a `loop` or a `pipeline`, for a person or a schedule. */
export function submission(input: SealedSubmission): Promise<SubmissionResult> {
  return perform('openRun', 'Check and start the run', trusted(input, "the workflow's input"));
}
