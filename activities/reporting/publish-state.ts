import { clearGuidance } from '../../workspace/store/guidance.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import type { Job } from '../context.ts';
import type { InRun, MirrorRequest } from '../contract.ts';

export async function mirror(
  { run }: Job,
  { runId, revision, state, events, announcing }: MirrorRequest,
): Promise<InRun> {
  for (const [index, event] of events.entries()) {
    run.journal.append(`loop/${revision}/${index}/${event.event}`, event);
    if (event.event === 'complete') clearGuidance(run.checkout);
    // The workflow forgets a task once it has landed, so its count of attempts is kept here.
    if (event.event !== 'iteration_done') continue;
    for (const task of run.tasks.filter(({ id }) => event.landed.includes(id))) {
      Object.assign(task, {
        status: 'done',
        proof: event.proof,
        attempts: task.id === event.taskId ? event.attempt : 1,
      });
    }
  }
  publishSnapshot(run.checkout, run.spec, {
    revision,
    state,
    announcing,
    tasks: run.tasks,
    planDigest: run.planDigest,
  });
  return { runId };
}
