import { tasksOf, workRef } from '../../../domain/attempt/attempt.ts';
import { readReport, reasonToDecline } from '../../../domain/attempt/builder-report.ts';
import { type BuildResult, whyUnfinished } from '../../../domain/attempt/outcome.ts';
import { replaceFile } from '../../../workspace/files.ts';
import { mask, maskStrings, wasMasked } from '../../../workspace/secrets/mask.ts';
import { feedbackFile, locationOf } from '../../checks/project-command.ts';
import type { Job } from '../../context.ts';
import type { RequestOf } from '../../contract.ts';
import { updateBuildNotes } from '../../worktrees/build-notes.ts';
import { recordCheckout, reportCheckoutChanges } from '../../worktrees/capture/checkout-changes.ts';
import { captureWork, saveCandidate } from '../../worktrees/capture/index.ts';

import { prepareWorktree } from '../../worktrees/prepare.ts';
import { answerFile } from '../prompts/attempt-files.ts';
import { buildPrompt } from '../prompts/build.ts';
import { earlierLandingOf } from '../prompts/earlier-landing.ts';
import { learningOf } from '../prompts/memory.ts';
import { runRole } from '../run.ts';
import { builderOf, restartsClean } from './tiers.ts';

const MAX_ANSWER_CHARACTERS = 4000;

/** Runs or adopts the builder, and commits the files that it leaves as a candidate. */
export async function build(job: Job, { input, promptContext }: RequestOf<'build'>): Promise<BuildResult> {
  const { run } = job;
  const builder = await builderOf(run, input);
  const restarts = await restartsClean(run, input, promptContext);
  // On a clean restart, keep only this attempt's own interrupted work, which the stronger model already made.
  const earlier = input.earlier.filter(({ number }) => !restarts || number === input.key.number);
  const start = await prepareWorktree(job, { ...input, earlier });
  const location = locationOf(run, input.key);
  const ids = tasksOf(input).map(({ id }) => id);
  const fromCheckout = input.provider === 'ide';
  if (restarts && promptContext.last && earlier.length === 0)
    run.journal.append(`${location.owner}/restart`, {
      event: 'notice',
      message: `${input.task.id} moves up a tier, and starts again from a clean tree. The earlier work stays under ${workRef(promptContext.last.key)}.`,
    });
  updateBuildNotes(run, input.key, {
    claims: {},
    fromCheckout,
    handedIn: undefined,
    unfinished: 'the agent was stopped',
  });
  await recordCheckout(job, input);
  const { answer, completed, usage, stats, outcome } = await runRole(job, {
    role: 'build',
    preferred: builder,
    input,
    location: { ...location, env: { ...location.env, RALPH_TASK_IDS: ids.join('\n') } },
    prompt: (findings) => buildPrompt(job, input, promptContext, { restarts, findings: findings.join('\n') }),
  });
  const report = maskStrings(readReport(answer));
  const { requestedStatus, blocker, question, progressNote } = report;
  const commitSubject = wasMasked(report.commitSubject ?? '') ? undefined : report.commitSubject;
  if (answer) replaceFile(answerFile(location.folder), answer.slice(-MAX_ANSWER_CHARACTERS));

  const [captured, checkoutChanges] = await Promise.all([
    captureWork(job),
    reportCheckoutChanges(job, input.task.id),
  ]);
  const files = 'tree' in captured ? captured : undefined;
  const work =
    'tree' in captured
      ? { candidate: await saveCandidate(run, input, { ...captured, fromCheckout }) }
      : {
          failure: captured.failure,
          needsPerson:
            !!captured.advice && captured.failure.signature === promptContext.last?.failure.signature,
        };
  if ('advice' in captured) replaceFile(feedbackFile(location.folder, input.task.id), `${captured.advice}\n`);
  const touched = !!files?.changed && files.tree !== start;
  const ended = outcome(touched);
  const unfinished = whyUnfinished(completed, ended, report);
  updateBuildNotes(run, input.key, {
    unfinished: unfinished ?? undefined,
    claims: { commitSubject, progressNote, requestedStatus },
    // A learning is a file in the project, and a pull request's branch gets only the changes that were asked for.
    learning:
      files && !run.repair ? await learningOf(job, input, report, { from: start, to: files.tree }) : null,
  });
  // A person reopened the task because its code was not good enough, so the builder cannot claim that it
  // needs no change.
  const needsChange =
    files?.changed === false &&
    !fromCheckout &&
    !promptContext.regression &&
    (promptContext.redo || !!(await earlierLandingOf(run, input, false)));
  const kind = run.repair?.task(input.task.id)?.kind;
  const mayDecline = kind === 'comment' && ended.kind === 'finished' && !!files;
  return {
    outcome: ended,
    unfinished,
    usage,
    stats,
    blocker: requestedStatus === 'blocked' ? blocker || 'it gave no reason' : null,
    question: (requestedStatus !== 'done' && question) || null,
    declined: mayDecline ? reasonToDecline(mask(answer), files.changed) : undefined,
    // An empty commit neither answers a comment nor repairs CI.
    claimsDone: requestedStatus === 'done' && !needsChange && kind !== 'ci' && kind !== 'comment',
    work,
    touched,
    checkoutChanges,
  };
}
