import { publishSnapshot } from '../workspace/mirror/publish.ts';
import type { Job } from './context.ts';
import type { InRun, MirrorRequest } from './contract.ts';

export async function mirror(
  { run }: Job,
  { runId, revision, state, events }: MirrorRequest,
): Promise<InRun> {
  for (const [index, event] of events.entries()) {
    run.journal.tell(`loop/${revision}/${index}/${event.event}`, event);
    // The workflow forgets a task once it has landed, so its count of attempts is kept here.
    const landed = event.event === 'iteration_done' && event.outcome === 'landed';
    const task = landed && run.tasks.find(({ id }) => id === event.taskId);
    if (task) Object.assign(task, { status: 'done', attempts: event.attempt });
  }
  publishSnapshot(run.checkout, run.spec, { revision, state, tasks: run.tasks });
  return { runId };
}
