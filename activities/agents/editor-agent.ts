import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { AgentOutcome } from '../../domain/agent/provider.ts';
import { NO_STATS } from '../../domain/attempt/attempt.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { formatDuration } from '../../domain/text.ts';
import { readIfPresent, replaceFile } from '../../workspace/files.ts';
import { timeAwakeSince } from '../../workspace/process/sleep.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { digest } from '../../workspace/store/digest.ts';
import { CheckoutChanges, describeOverlap } from '../../workspace/store/handoff/changes.ts';
import { findHandoff, offerHandoff, withdrawHandoff } from '../../workspace/store/handoff/waiting.ts';
import type { Job } from '../context.ts';
import { recordSubmodules } from '../worktrees/capture/submodules.ts';
import { type AgentAssignment, type AgentRunResult, prepareForAgent } from './agent-run.ts';
import { PROMPT, TRANSCRIPT } from './transcripts/files.ts';

const POLL_MS = 200;
/** A person may be driving the chat, so the usual agent timeouts would be too short. */
const LONGEST_WAIT_MS = 24 * 3_600_000;

function closingInstructions(builds: boolean, file: string, marker: string): string {
  return `\n# When you have finished

${builds ? 'Save every file.' : 'If this chat did the work in question, stop here and ask the user to give this prompt to a new chat. Change no file of the project.'} Then, as your very last step, write your final answer into the new file ${file}, and end it with this line:

${marker}
`;
}

const resultOf = (answer: string, outcome: AgentOutcome = { kind: 'finished' }): AgentRunResult => ({
  answer,
  usage: NO_USAGE,
  stats: NO_STATS,
  completed: outcome.kind === 'finished',
  outcome: () => outcome,
});

/** Gives the prompt to an agent in an editor, waits for its marker, and brings its changes into the worktree. */
export async function runEditorAgent(
  job: Job,
  assignment: AgentAssignment,
  provider: ProviderSpec,
): Promise<AgentRunResult> {
  const { run, slot } = job;
  const { role, input, location } = assignment;
  const changes = new CheckoutChanges(run.checkout, run.plans.trackedPaths);
  const task = role === 'build' ? (await run.taskAt(input.origin, input.key.taskId)).task : undefined;
  // `ralph task done` starts no chat, so nobody would answer.
  if (run.spec.verifyOnly) return resultOf('', { kind: 'failed', reason: 'there is no reviewer' });

  const answer =
    readIfPresent(join(location.folder, TRANSCRIPT))?.toString() ??
    (await awaitAnswer(job, assignment, provider, async () => task && changes.begin(task)));
  if (answer === null)
    return resultOf('', { kind: 'failed', reason: `no answer came in ${formatDuration(LONGEST_WAIT_MS)}` });
  if (!task) return resultOf(answer);

  const work = await changes.take(task, input.base);
  if ('conflicts' in work)
    return resultOf(JSON.stringify({ requestedStatus: 'blocked', blocker: describeOverlap(task.id, work) }));
  await slot.restore(work.tree);
  await recordSubmodules(slot, work.tree);
  slot.pristine = null;
  return resultOf(answer);
}

async function awaitAnswer(
  job: Job,
  assignment: AgentAssignment,
  provider: ProviderSpec,
  beforeOffer: () => Promise<unknown>,
): Promise<string | null> {
  const { checkout, spec, journal } = job.run;
  const { role, input, location } = assignment;
  // The marker stays the same when this activity is retried, and differs for every other attempt.
  const marker = `ralph-done-${digest(`${checkout.home.signingKey().toString('hex')} ${location.owner}`, 10)}`;
  const answerFile = join(checkout.root, spec.project, '.ralph', `${marker}.md`);
  let handoff = findHandoff(checkout, marker);
  if (!handoff) {
    const promptFile = join(location.folder, PROMPT);
    const { text } = await prepareForAgent(job, assignment, provider, {
      key: `${location.owner}/agent`,
      argv: [],
      env: {},
    });
    replaceFile(
      promptFile,
      text + closingInstructions(role === 'build', relative(checkout.root, answerFile), marker),
    );
    await beforeOffer();
    handoff = {
      version: 1,
      runId: spec.runId,
      taskId: input.key.taskId,
      role,
      model: provider.model,
      since: Date.now(),
      marker,
      answerFile,
      promptFile,
    };
    offerHandoff(checkout, handoff);
  }
  journal.append(marker, {
    event: 'notice',
    message:
      "The prompt waits for your editor's chat. Without the extension, get it with `ralph prompt --copy`.",
  });

  try {
    for (
      ;
      timeAwakeSince(handoff.since) < LONGEST_WAIT_MS;
      await sleep(POLL_MS, undefined, { signal: job.signal })
    ) {
      const written = readIfPresent(answerFile)?.toString() ?? '';
      if (!written.includes(marker)) continue;
      const answer = mask(written.replaceAll(new RegExp(`[\`*]*${marker}[\`*]*`, 'g'), '').trim());
      replaceFile(join(location.folder, TRANSCRIPT), answer);
      withdrawHandoff(checkout, handoff);
      return answer;
    }
    withdrawHandoff(checkout, handoff);
    return null;
  } catch (error) {
    // A server outage also aborts the activity. Keep the handoff then, so that the retry finds the answer.
    if (Context.current().cancellationDetails?.cancelRequested) withdrawHandoff(checkout, handoff);
    throw error;
  }
}
