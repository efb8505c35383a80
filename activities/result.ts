import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type AttemptKey, type AttemptOrder, type AttemptOutcome, workRef } from '../domain/attempt.ts';
import type { Usage } from '../domain/usage.ts';
import { JsonFile } from '../workspace/files.ts';
import type { MirrorLayout } from '../workspace/mirror/layout.ts';
import { trimLog } from '../workspace/mirror/logs.ts';
import { usageIn } from './agents/transcripts.ts';
import { placeOf } from './commands.ts';
import type { Job, RunContext } from './context.ts';
import type { AttemptRequest } from './contract.ts';
import { shelveWork } from './work.ts';

const resultSchema = z.object({
  version: z.literal(1),
  taskId: z.string(),
  attempt: z.number(),
  base: z.string(),
  outcome: z.looseObject({ kind: z.string(), reason: z.string().optional() }),
  /** Holds the work of an attempt that did not land. */
  ref: z.string().nullable(),
});

function resultFile(layout: MirrorLayout, key: AttemptKey): JsonFile<z.infer<typeof resultSchema>> {
  return new JsonFile(join(layout.attempt(key), 'result.json'), resultSchema);
}

/** Completes an attempt's folder with its result and its diff. */
export async function recordResult(
  { git, layout }: RunContext,
  { key, base }: AttemptOrder,
  outcome: AttemptOutcome | { kind: 'landed'; commit: string },
  work: string | null,
): Promise<void> {
  const ref = work === null || outcome.kind === 'landed' ? null : workRef(key);
  mkdirSync(layout.attempt(key), { recursive: true, mode: 0o700 });
  resultFile(layout, key).write({
    version: 1,
    taskId: key.taskId,
    attempt: key.number,
    base,
    outcome: { ...outcome },
    ref,
  });
  if (work === null) return;
  const patch = join(layout.attempt(key), 'diff.patch');
  await git.run(['diff-tree', '--patch', '--find-renames', `--output=${patch}`, base, work]);
  trimLog(patch);
}

export async function keepWork(
  { run }: Job,
  request: AttemptRequest & { outcome: AttemptOutcome },
): Promise<{ usage: Usage }> {
  const { order, outcome } = request;
  await shelveWork(run);
  const { claim } = run.slot.state;
  const work = claim?.owner === placeOf(run, order.key).owner ? (claim.captured ?? claim.start) : null;
  await recordResult(run, order, outcome, work);
  return { usage: usageIn(run.layout.attempt(order.key), order.provider) };
}
