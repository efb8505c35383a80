import { toRunEvent } from '../../domain/reporting/event-text.ts';
import { clearGuidance } from '../../workspace/store/guidance.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import type { Job } from '../context.ts';
import type { InRun, PublishStateRequest } from '../contract.ts';

export async function publishState(
  { run }: Job,
  { runId, revision, state, events, announcing }: PublishStateRequest,
): Promise<InRun> {
  for (const [index, event] of events.map((one) => toRunEvent(one, run.spec)).entries()) {
    run.journal.append(`loop/${revision}/${index}/${event.event}`, event);
    if (event.event === 'complete') clearGuidance(run.checkout);
    if (event.event !== 'iteration_done') continue;
    // The workflow drops a task's record when it lands, so the snapshot keeps its proof and attempt count.
    for (const task of run.tasks.filter(({ id }) => event.landed.includes(id))) {
      const attempts = task.id === event.taskId ? event.attempt : 1;
      Object.assign(task, { status: 'done', proof: event.proof, attempts });
    }
  }
  const { tasks, planDigest } = run;
  publishSnapshot(run.checkout, run.spec, { revision, state, announcing, tasks, planDigest });
  return { runId };
}
