import {
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  CancelledFailure,
  condition,
  continueAsNew,
} from '@temporalio/workflow';
import { stopMessage } from '../../../domain/reporting/text/stop.ts';
import { STOP_CATEGORIES, type StopReason } from '../../../domain/run/stop-reason.ts';
import { isCancelled } from '../cancellation.ts';
import { historyIsLong } from '../history.ts';
import type { RunInput, WorkUnderWay } from '../messages.ts';
import { announce } from './announce.ts';
import { handleCommands } from './commands.ts';
import type { Run } from './run.ts';
import { discountSleep } from './time-budget.ts';
import { recordStop } from './waiting.ts';

/** What differs between a loop and a pipeline. */
export interface RunDriver {
  /** Does everything that can be done now, then waits for a change. Returns a stop reason if the run should close. */
  advance(): Promise<StopReason | undefined>;
  /** The work to carry through continue-as-new. Undefined while continue-as-new would lose something. */
  workUnderWay(): WorkUnderWay | undefined;
  /** Stops all work after a cancellation or a failure. */
  abort(error: unknown): Promise<StopReason>;
}

/**
 * The main loop of a run's workflow. Temporal shows a failed run as Failed, and `ralph stop --now` as
 * Canceled.
 */
export async function runUntilClosed(run: Run, driver: RunDriver): Promise<StopReason> {
  handleCommands(run);
  let stopReason: StopReason | undefined;
  let nextInput: RunInput | undefined;
  try {
    while (!stopReason && !nextInput) {
      await discountSleep(run);
      run.woken = false;
      run.mainLine = 'deciding';
      stopReason = await driver.advance();
      if (stopReason || !historyIsLong(run.eventsPerHistory) || !driver.workUnderWay()) continue;
      await drain(run);
      // A cancellation does not carry over through continue-as-new, so handle it first.
      if (isCancelled()) throw new CancelledFailure('Stopped');
      // The agents may have advanced meanwhile, so check again. Nothing is awaited between this check and
      // continue-as-new.
      const underWay = !run.unpublished && allHandlersFinished() && driver.workUnderWay();
      if (underWay) nextInput = run.handOver(underWay);
    }
  } catch (error) {
    stopReason = await driver.abort(error);
  }
  if (!stopReason) return continueAsNew(nextInput);
  recordStop(run, stopReason);
  await drain(run);
  if (STOP_CATEGORIES[stopReason.reason].phase === 'failed')
    throw ApplicationFailure.nonRetryable(stopMessage(stopReason), stopReason.code, stopReason);
  if (isCancelled() && stopReason.code === 'stop_requested')
    throw new CancelledFailure(stopMessage(stopReason));
  return stopReason;
}

/** Finishes hooks and command handlers, including those that start meanwhile, so that none is cut off. */
function drain(run: Run): Promise<void> {
  run.mainLine = 'closing';
  return CancellationScope.nonCancellable(async () => {
    do {
      await announce(run);
      await condition(allHandlersFinished);
    } while (run.unpublished);
  });
}
