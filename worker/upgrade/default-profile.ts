import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { isClosed } from '../../domain/run/state.ts';
import type { Checkout } from '../../workspace/store/checkout.ts';
import { defaultProfileTarget, externalTarget, type Target } from '../engine/target.ts';
import { originRecord, workerRecord } from '../supervisor/records.ts';

/**
 * Like `externalTarget`, for a checkout's run. Release 0.1.0 used Temporal's default profile without being asked.
 * A run that it started there stays on that server until the run closes.
 */
export function targetOfRun(checkout: Checkout): Target | undefined {
  const asked = externalTarget();
  const mark = checkout.privatePath('on-default-profile');
  const state = checkout.snapshot.read()?.state;
  if (!state || isClosed(state)) {
    rmSync(mark, { force: true });
    return asked;
  }
  if (asked) return asked;
  // Release 0.1.0 recorded the kind of server only in the worker's record, which a new worker replaces.
  const isFromRelease = originRecord(checkout.home, checkout.id).read()?.embedded === undefined;
  if (isFromRelease && workerRecord(checkout).read()?.embedded === false) writeFileSync(mark, '');
  return existsSync(mark) ? defaultProfileTarget() : undefined;
}
