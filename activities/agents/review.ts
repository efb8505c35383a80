import { appendFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describeReviewReason } from '../../domain/reporting/failure-text.ts';
import { oneLine } from '../../domain/text.ts';
import { describeFinding, readReview } from '../../domain/verification/review.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job } from '../context.ts';
import type { ReviewRequest, ReviewResult } from '../contract.ts';
import { recordVerdicts } from '../landing/evidence.ts';
import { reviewPrompt } from './prompt.ts';
import { runReadOnlyAgent } from './read-only.ts';

/** Runs a new read-only agent as the reviewer. It sees the builder's answer only as quoted, unverified claims. */
export async function review(job: Job, request: ReviewRequest): Promise<ReviewResult> {
  const { run } = job;
  const { input, tree, number } = request;
  const about = request.reasons.map(describeReviewReason);
  const attempt = locationOf(run, input.key);
  const location = {
    ...attempt,
    owner: `${attempt.owner}/review-${number}`,
    folder: join(attempt.folder, `review-${number}`),
  };
  const { taskId } = input.key;
  run.journal.append(location.owner, { event: 'reviewing', taskId, about });
  const { answer, usage, ...agentRun } = await runReadOnlyAgent(
    job,
    {
      role: 'review',
      input: { ...input, provider: input.reviewer, earlier: [] },
      location,
      prompt: () => reviewPrompt(run, request, about),
    },
    async ({ slot }) => {
      await slot.restore(tree);
      return tree;
    },
  );

  const outcome = agentRun.outcome(true);
  if (outcome.kind !== 'finished' && outcome.kind !== 'failed') return { outcome, usage };
  // A read-only agent is expected to be denied some tools. After any other failure its answer does not count.
  const review = (agentRun.completed && readReview(answer)) || null;
  const passed = review?.verdict === 'approve';
  const { verdict = null, findings = [] } = review ?? {};
  recordVerdicts(attempt.folder, [
    { by: 'reviewer', tree, passed, about, review, folder: basename(location.folder) },
  ]);
  run.journal.append(`${location.owner}/verdict`, { event: 'review', taskId, verdict, findings });
  if (passed) return { outcome: { kind: 'approved' }, usage };

  const heading = [
    '',
    'A reviewer had to approve this work, because:',
    ...about.map((reason) => `- ${reason}`),
  ];
  const found = review
    ? ['The reviewer rejected it:', ...findings.map((finding) => `- ${describeFinding(finding)}`)]
    : ['The reviewer gave no verdict.'];
  appendFileSync(feedbackFile(attempt.folder, taskId), `${[...heading, ...found].join('\n')}\n`, {
    mode: 0o600,
  });
  if (review)
    return {
      outcome: { kind: 'rejected', reason: oneLine(findings[0]?.title ?? 'it gave no reason') },
      usage,
    };
  const reason =
    !agentRun.completed && outcome.kind === 'failed' ? outcome.reason : 'its answer did not end with one';
  return { outcome: { kind: 'failed', reason }, usage };
}
