import { isCancellation, rootCause, uuid4 } from '@temporalio/workflow';
import type { RunEvent } from '../../domain/reporting/events.ts';
import { hookCalls, noticeOf } from '../../domain/run/hooks.ts';
import { oneLine } from '../../domain/text.ts';
import { perform } from '../shared/activities.ts';
import type { Run } from './run.ts';

/** Runs the hooks and sends the notices that are due, once the mirror shows their events. None can halt the run. */
export async function announce(run: Run): Promise<void> {
  // What agents add meanwhile waits until their work has been handed over.
  const due = [...run.unannounced];
  await run.publish();
  for (const event of due) {
    const warnings: RunEvent[] = [];
    try {
      await tell(run, event);
    } catch (error) {
      if (isCancellation(error)) throw error;
      warnings.push({ event: 'warning', type: 'notice', message: oneLine(rootCause(error) ?? '', 400) });
    } finally {
      run.unannounced.shift();
      run.update(run.state, warnings);
    }
    await run.publish();
  }
}

async function tell(run: Run, event: RunEvent): Promise<void> {
  const { runId, hooks, notifies } = run.state;
  for (const call of hookCalls(event).filter(({ hook }) => hooks.includes(hook)))
    await run.during(perform('runHook', `Hook: ${call.hook}`, { runId, id: uuid4(), ...call, event }));
  if (notifies && noticeOf(event) !== undefined)
    await run.during(perform('notify', 'Send a notice', { runId, id: uuid4(), event }));
}
