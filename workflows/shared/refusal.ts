// Temporal's list of workflows shows only a status. So a build or a verification whose work is refused ends as Failed,
// with its result in the failure's details, and the run reads the result from there.
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { Failure } from '../../domain/attempt/failure.ts';
import { labelOf } from '../../domain/reporting/labels.ts';
import { describeFailure } from '../../domain/reporting/text/failure.ts';
import { REFUSED } from '../../domain/run/refusal.ts';
import { escapeMarkdown } from '../../domain/text.ts';
import { searchAttributes } from './ui-labels.ts';

/** Ends the workflow with its result. It fails if the outcome has a `failure`. */
export function endWith<Result>(
  result: Result,
  { kind, failure }: { kind: string; failure?: Failure },
): Result {
  if (workflowInfo().typedSearchAttributes.get({ name: 'RalphTask', type: 'KEYWORD' }))
    upsertSearchAttributes(searchAttributes({ RalphPhase: kind }));
  setCurrentDetails(`**${labelOf(kind)}**${failure ? `: ${escapeMarkdown(describeFailure(failure))}` : ''}`);
  if (!failure) return result;
  throw ApplicationFailure.create({
    // A failure's message is not encrypted on a team's server, so it says nothing of the task.
    message: `The work did not land (${failure.code}). The reason is under User Metadata.`,
    type: REFUSED,
    nonRetryable: true,
    category: ApplicationFailureCategory.BENIGN,
    details: [result],
  });
}
