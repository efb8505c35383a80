import { isCancellation, uuid4 } from '@temporalio/workflow';
import { hookCalls, needsNotification } from '../../../domain/run/hooks.ts';
import type { WorkflowEvent } from '../../../domain/run/workflow-events.ts';
import { commands, notifications } from '../activities.ts';
import { failureMessage } from '../failure.ts';
import type { Run } from './run.ts';

/** Publishes the state, then runs the hooks and sends the notifications that are due. Their failures are only warnings. */
export async function announce(run: Run): Promise<void> {
  // Events that agents add meanwhile wait for the next call, after their work has been delivered.
  const due = [...run.unannounced];
  await run.publish();
  for (const event of due) {
    const warnings: WorkflowEvent[] = [];
    try {
      await announceEvent(run, event);
    } catch (error) {
      if (isCancellation(error)) throw error;
      warnings.push({ event: 'announcement_failed', detail: failureMessage(error, 400) });
    } finally {
      run.unannounced.shift();
      run.update(run.state, warnings);
    }
    await run.publish();
  }
}

async function announceEvent(run: Run, event: WorkflowEvent): Promise<void> {
  const { runId, hooks, notifies } = run.state;
  for (const call of hookCalls(event).filter(({ hook }) => hooks.includes(hook))) {
    const request = { runId, id: uuid4(), ...call, event };
    await run.during(commands.runHook.executeWithOptions({ summary: `Hook: ${call.hook}` }, [request]));
  }
  if (notifies && needsNotification(event))
    await run.during(notifications.notify({ runId, id: uuid4(), event }));
}
