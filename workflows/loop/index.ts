import type { StopReason } from '../../domain/run/stop-reason.ts';
import type { RunInput } from '../shared/messages.ts';
import { runUntilClosed } from '../shared/run/lifecycle.ts';
import { Run } from '../shared/run/run.ts';
import { Scheduler } from './scheduler.ts';

/** One run of a plan. Cancelling it is `ralph stop --now`. */
export function loop(input: RunInput): Promise<StopReason> {
  const run = new Run(input);
  return runUntilClosed(run, new Scheduler(run, input.underWay));
}
