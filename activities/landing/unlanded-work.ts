import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type SlotInput, workRef } from '../../domain/attempt/attempt.ts';
import type { AttemptOutcome } from '../../domain/attempt/outcome.ts';
import { publicOutcome } from '../../domain/reporting/text/event.ts';
import { describeFailure } from '../../domain/reporting/text/failure.ts';
import type { Usage } from '../../domain/run/spending/usage.ts';
import { replaceFile } from '../../workspace/files.ts';
import { stopReadOnlyAgent } from '../agents/read-only.ts';
import { usageIn } from '../agents/transcripts/files.ts';
import { feedbackFile, locationOf } from '../checks/project-command.ts';
import type { Job, RunContext } from '../context.ts';
import type { RequestOf } from '../contract.ts';
import { reportCheckoutChanges } from '../worktrees/capture/checkout-changes.ts';
import { saveUnlandedWork } from '../worktrees/capture/index.ts';
import { sealEvidence } from './evidence.ts';

/** Writes `result.json`. For work that did not land it also has the work's ref, and the evidence's hash. */
export function recordResult(
  { layout }: RunContext,
  { key, base }: SlotInput,
  result: { outcome: object; ref: string | null; evidence?: string },
): void {
  const record = { version: 1, taskId: key.taskId, attempt: key.number, base, ...result };
  replaceFile(join(layout.attempt(key), 'result.json'), `${JSON.stringify(record)}\n`);
}

export async function keepWork(
  job: Job,
  { input, outcome }: RequestOf<'keepWork'>,
): Promise<{ usage: Usage }> {
  const { run, slot } = job;
  const { owner, folder } = locationOf(run, input.key);
  if (outcome.kind === 'stopped' && slot.state.claim?.owner === owner && !slot.claim.captured)
    await reportCheckoutChanges(job, input.task.id);
  await Promise.all([
    saveUnlandedWork(job),
    run.checkSlot(input.slot).stopProcesses(),
    stopReadOnlyAgent(run, input.slot),
  ]);
  const claim = slot.state.claim?.owner === owner ? slot.claim : undefined;
  const tree = claim?.captured ?? claim?.start ?? null;
  // After a merge conflict, the output of a check on an earlier merge would mislead the next builder.
  if (outcome.kind === 'conflict' && outcome.files.length > 0)
    rmSync(feedbackFile(folder, input.task.id), { force: true });
  const evidence = await sealEvidence(
    run,
    { ...input, base: claim?.base ?? input.base },
    { tree, proof: null },
  );
  recordResult(run, input, { outcome: describeOutcome(outcome), ref: tree && workRef(input.key), evidence });
  return { usage: usageIn(folder) };
}

function describeOutcome(outcome: AttemptOutcome): object {
  const kind = publicOutcome(outcome.kind);
  if (!('failure' in outcome)) return { ...outcome, kind };
  const { failure, ...rest } = outcome;
  return { ...rest, kind, reason: describeFailure(failure), signature: failure.signature };
}
