// Facts about the checkout's last run that views show next to its status.
import type { RunState } from '../../../domain/run/state.ts';
import { runUiUrl } from '../../../worker/supervisor/records.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** The run's page in Temporal's web UI, or null if no UI is available. */
export const temporalUiUrl = (checkout: Checkout): string | null => runUiUrl(checkout);

/** For a team's run, the folder in RALPH_HOME with the local copy of its files. Null for a local run. */
export const teamRunFolder = (checkout: Checkout): string | null =>
  remoteViewFile(checkout).read() ? checkout.root : null;

/** The time from the start of the run to its last recorded change. */
export const runDurationMs = (checkout: Checkout, { startedAt }: RunState): number =>
  (checkout.snapshot.read()?.updatedAt ?? Date.now()) - startedAt;
