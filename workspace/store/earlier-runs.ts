import * as z from 'zod';
import { type Snapshot, snapshotSchema } from '../../domain/run/snapshot.ts';
import { type RunSpec, runSpecSchema } from '../../domain/run/spec.ts';
import { JsonFile } from '../files.ts';
import { Checkout } from './checkout.ts';
import { digest } from './digest.ts';

export interface PastRun {
  spec: RunSpec;
  snapshot: Snapshot;
}

const pastRunSchema = z.object({ version: z.literal(1), spec: runSpecSchema, snapshot: snapshotSchema });

function archiveFile(checkout: Checkout, branch: string): JsonFile<z.infer<typeof pastRunSchema>> {
  return new JsonFile(checkout.privatePath('pipelines', `${digest(branch)}.json`), pastRunSchema);
}

/** Before another run takes a pipeline's place in the checkout, so that it can be carried on later. */
export function archivePipeline(checkout: Checkout): void {
  const [spec, snapshot] = [checkout.spec.read(), checkout.snapshot.read()];
  if (spec?.options.job?.kind === 'pipeline' && snapshot)
    archiveFile(checkout, spec.branch).write({ version: 1, spec, snapshot });
}

/** The checkout's last run if that was on this branch, or else the last pipeline that was. */
export function lastRunOn({ home, root }: Checkout, branch: string): PastRun | null {
  const checkout = new Checkout(home, root);
  const spec = checkout.spec.read();
  const snapshot = spec?.branch === branch && checkout.snapshot.read();
  return spec && snapshot ? { spec, snapshot } : archiveFile(checkout, branch).read();
}
