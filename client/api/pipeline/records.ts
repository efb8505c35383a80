import { join } from 'node:path';
import * as z from 'zod';
import { PipelineFolder } from '../../../activities/pipeline/folder.ts';
import { UserError } from '../../../domain/errors.ts';
import { usageSchema } from '../../../domain/run/spending/usage-schema.ts';
import { oneLine } from '../../../domain/text.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { lastRun } from '../status/index.ts';
import { layoutOf } from '../status/runs/past-runs.ts';

const text = z.string();
const pipelineRecordSchema = z.looseObject({
  version: z.literal(1),
  id: text,
  job: text,
  name: text.optional(),
  title: text,
  branch: text,
  state: text,
  phase: text,
  phases: z.array(
    z.looseObject({ name: text, durationMs: z.number(), tokens: z.number(), costUsd: z.number().nullable() }),
  ),
  usage: usageSchema,
  urls: z.array(text),
  review: z
    .looseObject({ commit: text, p1: z.number(), findings: z.number(), failed: z.array(text) })
    .nullable(),
  ending: z.looseObject({ message: text, next: text }).nullable(),
});
export type PipelineRecord = z.infer<typeof pipelineRecordSchema>;

export const folderOf = (checkout: Checkout, cwd: string, id: string): PipelineFolder =>
  new PipelineFolder(layoutOf(checkout, cwd), id);

/**
 * Lists pipelines, oldest first. An unfinished pipeline whose processes have died is reported as interrupted.
 */
export function listPipelines(checkout: Checkout, cwd: string): PipelineRecord[] {
  const { pipelines } = layoutOf(checkout, cwd);
  const states = [checkout.main, checkout.sideJob, ...checkout.namedRuns].map(
    (one) => lastRun(one)?.snapshot.state,
  );
  return namesIn(pipelines).flatMap((id) => {
    // Skip other names, because Ralphdex keeps its own files in the same folder.
    const view =
      /^[\d-]+$/.test(id) && new JsonFile(join(pipelines, id, 'pipeline.json'), pipelineRecordSchema).read();
    if (!view || (checkout.name && view.name !== checkout.name)) return [];
    const live = states.some((state) => state?.pipeline?.id === id && state.stopReason === null);
    return view.ending === null && !live ? { ...view, state: 'interrupted' } : view;
  });
}

function findPipeline(checkout: Checkout, cwd: string, id: string | undefined): PipelineRecord {
  const all = listPipelines(checkout, cwd);
  const own = all.filter(({ name = null }) => name === checkout.name);
  const found =
    id === undefined
      ? (own.findLast(({ job }) => job === 'pipeline') ?? own.at(-1))
      : all.findLast((one) => one.id.startsWith(id));
  if (found) return found;
  throw id === undefined
    ? new UserError(
        'No pipeline has run in this project.',
        'Start one with `ralph pipeline start "what to build"`.',
      )
    : new UserError(`There is no pipeline ${oneLine(id)}.`, 'See `ralph pipeline list`.');
}

/** A pipeline with its review findings. `id` may be the start of an id; without it, returns the latest pipeline. */
export function readPipeline(checkout: Checkout, cwd: string, id: string | undefined) {
  const pipeline = findPipeline(checkout, cwd, id);
  const folder = folderOf(checkout, cwd, pipeline.id);
  const findings = (pipeline.review && folder.findings(pipeline.review.commit).read()?.findings) || [];
  return { ...pipeline, findings, folder: folder.dir };
}
