import { appendFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { describeReviewReason } from '../../../domain/reporting/text/failure.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { taskReviewForm } from '../../../domain/verification/review/form.ts';
import {
  describeObjections,
  parseReview,
  rejectionReason,
} from '../../../domain/verification/review/review.ts';
import { replaceFile } from '../../../workspace/files.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { feedbackFile, locationOf } from '../../checks/project-command.ts';
import type { Job } from '../../context.ts';
import type { ReviewRequest, ReviewResult } from '../../contract.ts';
import { recordVerdicts } from '../../landing/evidence.ts';
import { reviewPrompt } from '../prompts/review.ts';
import { runReadOnlyAgent } from '../read-only.ts';
import { keepApproval, standingApproval } from './approvals.ts';

/** The file that says why a review gave no verdict. The next reviewer's prompt quotes it. */
const problemFile = (attemptFolder: string, number: number): string =>
  join(attemptFolder, `review-${number}`, 'no-verdict.txt');

/** Runs a new read-only agent as the reviewer. It sees the builder's answer only as quoted, unverified claims. */
export async function review(job: Job, request: ReviewRequest): Promise<ReviewResult> {
  const { run } = job;
  const { input, tree, number, taskIds } = request;
  const about = request.reasons.map(describeReviewReason);
  const attempt = locationOf(run, input.key);
  const location = {
    ...attempt,
    owner: `${attempt.owner}/review-${number}`,
    folder: join(attempt.folder, `review-${number}`),
  };
  const { taskId } = input.key;
  const standing = await standingApproval(run, request);
  // A retry of the activity that gave the approval must still report what the reviewer used.
  if (standing && standing.folder !== location.folder) {
    const folder = relative(attempt.folder, standing.folder);
    recordVerdicts(attempt.folder, [
      { by: 'reviewer', tree, passed: true, about, review: standing.review, folder },
    ]);
    const message = `A reviewer has already approved this work on ${taskId}, and nothing related has changed.`;
    run.journal.append(location.owner, { event: 'notice', message });
    return { outcome: { kind: 'approved' }, usage: NO_USAGE };
  }

  const refused = readEnds(problemFile(attempt.folder, number - 1), 1000).toString();
  run.journal.append(location.owner, { event: 'reviewing', taskId, about });
  const { answer, usage, ...agentRun } = await runReadOnlyAgent(
    job,
    {
      role: 'review',
      input: { ...input, provider: input.reviewer, earlier: [] },
      location,
      answerSchema: taskReviewForm,
      prompt: () => reviewPrompt(run, request, about, refused),
    },
    tree,
  );

  const outcome = agentRun.outcome(true);
  if (outcome.kind !== 'finished' && outcome.kind !== 'failed') return { outcome, usage };
  // A read-only agent is expected to be denied some tools. After any other failure its answer does not count.
  const { plan } = await run.taskAt(input.origin, taskId);
  const tasks = taskIds.flatMap((id) => plan.graph.byId.get(id) ?? []);
  const parsed =
    !agentRun.completed && outcome.kind === 'failed'
      ? { problem: outcome.reason }
      : parseReview(answer, tasks);
  const review = 'review' in parsed ? parsed.review : null;
  const passed = review?.verdict === 'approve';
  const { verdict = null, findings = [], criteria = [] } = review ?? {};
  recordVerdicts(attempt.folder, [
    { by: 'reviewer', tree, passed, about, review, folder: basename(location.folder) },
  ]);
  if (review && passed) await keepApproval(run, request, review, location.folder);
  run.journal.append(`${location.owner}/verdict`, { event: 'review', taskId, verdict, findings, criteria });
  if (passed) return { outcome: { kind: 'approved' }, usage };

  const feedback = [
    '',
    'A reviewer had to approve this work, because:',
    ...about.map((reason) => `- ${reason}`),
    review ? 'The reviewer rejected it:' : 'The reviewer gave no verdict.',
    ...describeObjections({ criteria, findings }).map((objection) => `- ${objection}`),
  ];
  appendFileSync(feedbackFile(attempt.folder, taskId), `${feedback.join('\n')}\n`, { mode: 0o600 });
  if ('review' in parsed)
    return { outcome: { kind: 'rejected', reason: rejectionReason(parsed.review) }, usage };
  replaceFile(problemFile(attempt.folder, number), parsed.problem);
  return { outcome: { kind: 'failed', reason: parsed.problem }, usage };
}
