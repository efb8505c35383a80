import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type AttemptInput, type AttemptOutcome, workRef } from '../../domain/attempt/attempt.ts';
import type { Usage } from '../../domain/run/usage.ts';
import { replaceFile } from '../../workspace/files.ts';
import { stopReadOnlyAgent } from '../agents/read-only.ts';
import { usageIn } from '../agents/transcripts.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { AttemptRequest } from '../contract.ts';
import { saveUnlandedWork } from '../worktrees/capture.ts';
import { sealEvidence } from './evidence.ts';

/** `ref` holds the work of an attempt that did not land, and `evidence` is the hash that no commit names. */
export function recordResult(
  { layout }: RunContext,
  { key, base }: AttemptInput,
  result: { outcome: object; ref: string | null; evidence?: string },
): void {
  const record = { version: 1, taskId: key.taskId, attempt: key.number, base, ...result };
  replaceFile(join(layout.attempt(key), 'result.json'), `${JSON.stringify(record)}\n`);
}

export async function keepWork(
  job: Job,
  { input, outcome }: AttemptRequest & { outcome: AttemptOutcome },
): Promise<{ usage: Usage }> {
  const { run, slot } = job;
  await Promise.all([saveUnlandedWork(job), stopReadOnlyAgent(run, input.slot)]);
  const { claim } = slot.state;
  const tree = claim?.owner === locationOf(run, input.key).owner ? (claim.captured ?? claim.start) : null;
  if (outcome.kind === 'clashed' && outcome.files.length > 0)
    rmSync(feedbackFile(run.layout.attempt(input.key), input.task.id), { force: true });
  const evidence = await sealEvidence(
    job,
    { ...input, base: (tree && claim?.base) || input.base },
    { tree, proof: null },
  );
  recordResult(run, input, { outcome, ref: tree && workRef(input.key), evidence });
  return { usage: usageIn(run.layout.attempt(input.key)) };
}
