import type { SealedSubmission, SubmissionResult } from '../../domain/remote/submission.ts';
import { team } from '../shared/activities.ts';

/** Has one of a team's workers start a `loop` or a `pipeline`, for a person or a schedule. */
export function submission(input: SealedSubmission): Promise<SubmissionResult> {
  return team.openRun(input);
}
