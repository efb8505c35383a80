import type { RunSpec } from '../../domain/run-spec.ts';
import type { Snapshot } from '../../domain/snapshot.ts';
import { runStatus } from '../../domain/status.ts';
import { summaryMarkdown } from '../../domain/summary.ts';
import type { Checkout } from '../checkout.ts';
import { replaceFile } from '../files.ts';
import { MirrorLayout } from './layout.ts';

/** Shows a state in `.ralph/`. The snapshot goes last, as viewers take it to mean that the rest is there. */
export function publishSnapshot(
  checkout: Checkout,
  spec: RunSpec,
  snapshot: Omit<Snapshot, 'version' | 'updatedAt'>,
): void {
  const layout = new MirrorLayout(checkout, spec);
  const status = runStatus(spec, snapshot.state, snapshot.tasks);
  replaceFile(layout.status, `${JSON.stringify(status, null, 2)}\n`);
  replaceFile(layout.summary, summaryMarkdown(status));
  checkout.snapshot.write({ ...snapshot, version: 1, updatedAt: Date.now() });
}
