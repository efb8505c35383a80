import { join } from 'node:path';
import { regressionReviewName } from '../../domain/attempt/attempt.ts';
import type { RegressionReviewInput, RegressionReviewResult } from '../../domain/regressions/regression.ts';
import type { Usage } from '../../domain/run/spending/usage.ts';
import { listed, shorten } from '../../domain/text.ts';
import { plainReviewForm } from '../../domain/verification/review/form.ts';
import { readReview } from '../../domain/verification/review/review.ts';
import { makeFolder } from '../../workspace/files.ts';
import { closeLog, readEnds } from '../../workspace/store/run-files/logs.ts';
import { render } from '../agents/prompts/render.ts';
import type { Prompt } from '../agents/prompts/template.ts';
import { runReadOnlyAgent, stopReadOnlyAgent } from '../agents/read-only.ts';
import { usageIn } from '../agents/transcripts/files.ts';
import { locationOf } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { RegressionReviewRequest } from '../contract.ts';
import { regressionPromptValues } from './prompt-values.ts';

const DIFF_CHARACTERS = 120_000;

/** Asks a read-only agent whether a later task replaced, on purpose, the behaviour that a failing check tests. */
export async function reviewRegression(
  job: Job,
  { input }: RegressionReviewRequest,
): Promise<RegressionReviewResult> {
  const { run } = job;
  const { key, regression } = input;
  const { taskId } = key;
  const owner = `${key.runId}/${regressionReviewName(key)}`;
  const location = { ...locationOf(run, key), owner, folder: run.layout.regressionReview(key) };
  const about = [`whether ${listed(regression.brokenBy)} was meant to replace what ${taskId} did`];
  run.journal.append(owner, { event: 'reviewing', taskId, about });
  const assignment = {
    role: 'review' as const,
    input,
    location,
    answerSchema: plainReviewForm,
    prompt: () => promptFor(run, input),
  };
  const { answer, usage, ...agentRun } = await runReadOnlyAgent(job, assignment, input.base);

  const outcome = agentRun.outcome(true);
  if (outcome.kind !== 'finished' && outcome.kind !== 'failed') return { outcome, usage };
  // A read-only agent is expected to be denied some tools. After any other failure its answer does not count.
  const { verdict = null, findings = [] } = (agentRun.completed && readReview(answer)) || {};
  run.journal.append(`${owner}/verdict`, { event: 'review', taskId, verdict, findings });
  return { outcome: { kind: verdict === 'approve' ? 'replaced' : 'broken' }, usage };
}

export async function endRegressionReview(
  { run }: Job,
  { input }: RegressionReviewRequest,
): Promise<{ usage: Usage }> {
  await stopReadOnlyAgent(run, input.slot);
  return { usage: usageIn(run.layout.regressionReview(input.key)) };
}

async function promptFor(run: RunContext, input: RegressionReviewInput): Promise<Prompt> {
  const { key, origin, regression } = input;
  const folder = run.layout.regressionReview(key);
  const patch = join(folder, 'diff.patch');
  makeFolder(folder);
  await run.git.run(['diff-tree', '--patch', '--pretty', '-M', `--output=${patch}`, regression.commit]);
  closeLog(patch);
  const diff = readEnds(patch, 4 << 20).toString();
  return render(run, 'regression', input, {
    ids: [key.taskId],
    projectCheck: false,
    ...(await regressionPromptValues(run, origin, regression)),
    diff: shorten(diff, DIFF_CHARACTERS).trimEnd(),
    cut: diff.length > DIFF_CHARACTERS,
  });
}
