import { join } from 'node:path';
import { TEMPLATES } from '../../domain/agent/provider.ts';
import { Obstacle, UserError } from '../../domain/errors.ts';
import { addUsage, NO_USAGE } from '../../domain/run/spending/usage.ts';
import { oneLine, shorten } from '../../domain/text.ts';
import { instructionsOf } from '../agents/prompts/render.ts';
import { fillTemplate } from '../agents/prompts/template.ts';
import { runReadOnlyAgent, stopReadOnlyAgents } from '../agents/read-only.ts';
import { usageIn } from '../agents/transcripts/files.ts';
import type { ArtifactLocation } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { Activities, AskRequest, AskResult } from '../contract.ts';
import { copyIncluded } from '../worktrees/ignored-files.ts';

import { requireSetup } from '../worktrees/setup.ts';
import { jobOf } from './branch.ts';
import { CALL_HANDLERS } from './calls.ts';
import { PipelineFolder } from './folder.ts';

const MAX_REFUSED_CHARACTERS = 60_000;

export function callFolder({ layout }: RunContext, name: string, sequence: number): string {
  return join(layout.run, `${String(sequence).padStart(3, '0')}-${name}-call`);
}

/**
 * Only a pipeline's PRD reviewer runs the product, and only in the sandbox, which does not cover an editor's
 * chat. `ralph review` runs nothing, because it may be given a branch that the user does not trust.
 */
function mayRunProduct(run: RunContext, { call, provider }: AskRequest): boolean {
  const reviewsPrd = call.kind === 'review' && call.lens === 'requirements' && jobOf(run).kind === 'pipeline';
  return reviewsPrd && run.spec.sandbox.tool !== null && provider !== 'ide';
}

/** Prepares a temporary worktree like a builder's: with a port, the `.worktreeinclude` files and set-up. */
async function prepareToRun(job: Job, location: ArtifactLocation, head: string): Promise<void> {
  await job.slot.reservePort(job.run.workSlots());
  await copyIncluded(job);
  try {
    await requireSetup(job, location, head);
  } catch (error) {
    // `requireSetup` has warned the user, and the reviewer can still read the code.
    if (!(error instanceof UserError) || error instanceof Obstacle) throw error;
  }
}

export async function ask(job: Job, request: AskRequest): Promise<AskResult> {
  const { run } = job;
  const { runId, pipelineId, call, sequence, slot, provider, allowance, head, repair } = request;
  const folder = new PipelineFolder(run.layout, pipelineId);
  const runsProduct = mayRunProduct(run, request);
  const context = { ...request, run, folder, runsProduct };
  const { template, answerSchema, view, accept } = CALL_HANDLERS[call.kind];
  const location = {
    owner: `${runId}/${sequence}-${call.name}`,
    folder: callFolder(run, call.name, sequence),
    taskId: null,
    env: { RALPH_STAGE: call.lens ?? call.kind },
  };

  const known = folder.read(`answers/${call.name}.count`);
  if (known !== undefined)
    return { outcome: { kind: 'answered', count: Number(known) }, usage: usageIn(location.folder) };

  const refused = `answers/${call.name}.refused.md`;
  const input = {
    key: { runId, sequence, taskId: call.name, number: 1 },
    slot,
    lease: request.lease,
    origin: head,
    base: head,
    earlier: [],
    provider,
    allowance,
  };
  const prompt = async () =>
    fillTemplate(run, template, {
      ...(await view(context)),
      instructions: instructionsOf(run),
      refused: repair && folder.read(refused),
    });
  const assignment = {
    role: TEMPLATES[template],
    input,
    location,
    prompt,
    answerSchema,
    web: call.lens === 'practice',
    runsCommands: runsProduct,
  };
  const { answer, usage, completed, ...agentRun } = await runReadOnlyAgent(
    job,
    assignment,
    async (temporary) => {
      if (runsProduct) await prepareToRun({ ...job, ...temporary }, location, head);
      return head;
    },
  );

  // A pipeline cannot continue without a plan, so only the drafting agent's failure to start stops the run.
  const outcome = agentRun.outcome(call.kind !== 'draft');
  if (outcome.kind !== 'finished' && outcome.kind !== 'failed') return { outcome, usage };
  if (!completed && outcome.kind === 'failed') return { outcome, usage };
  const verdict = await accept(answer, context);
  if ('problems' in verdict) {
    folder.write(
      refused,
      `${shorten(answer, MAX_REFUSED_CHARACTERS)}\n\nWhat is wrong with it:\n${verdict.problems.map((one) => `- ${one}\n`).join('')}`,
    );
    return { outcome: { kind: 'failed', reason: oneLine(verdict.problems.join('; '), 300) }, usage };
  }
  folder.write(`answers/${call.name}.md`, answer);
  folder.write(`answers/${call.name}.count`, String(verdict.count));
  return { outcome: { kind: 'answered', count: verdict.count }, usage };
}

export async function endCalls(
  { run }: Job,
  { calls }: Parameters<Activities['endCalls']>[0],
): ReturnType<Activities['endCalls']> {
  await stopReadOnlyAgents(run);
  return {
    usage: calls
      .map(({ name, sequence }) => usageIn(callFolder(run, name, sequence)))
      .reduce(addUsage, NO_USAGE),
  };
}
