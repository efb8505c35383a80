import type { RunEvent } from '../../domain/reporting/events.ts';
import { toRunEvent } from '../../domain/reporting/text/event.ts';
import { clearGuidance } from '../../workspace/store/guidance.ts';
import { publishSnapshot } from '../../workspace/store/run-files/publish.ts';
import { proofIn, readManifestIn } from '../../workspace/store/run-files/task-proofs.ts';
import type { Job, RunContext } from '../context.ts';
import type { InRun, PublishStateRequest } from '../contract.ts';
import { recordEndedAttempts } from './ended-attempts.ts';

export async function publishState(
  { run }: Job,
  { runId, revision, state, events, announcing }: PublishStateRequest,
): Promise<InRun> {
  for (const [index, event] of events.map((one) => toRunEvent(one, run.spec)).entries()) {
    run.journal.append(`loop/${revision}/${index}/${event.event}`, event);
    if (event.event === 'complete') clearGuidance(run.checkout);
    if (event.event === 'iteration_done' && event.outcome !== 'not_chosen') recordAttempt(run, event);
  }
  run.parallel = state.limits.parallel;
  recordEndedAttempts(run, events);
  const ledger = run.ledger.apply(run.tasks, state, Date.now());
  run.tasks = ledger.tasks;
  publishSnapshot(run.checkout, run.spec, {
    revision,
    state,
    announcing,
    ...ledger,
    planDigest: run.planDigest,
  });
  return { runId };
}

/** The workflow drops a task's record when it lands, so the snapshot keeps its proof and attempt count. */
function recordAttempt(run: RunContext, event: Extract<RunEvent, { event: 'iteration_done' }>): void {
  const { taskId, attempt, landed, proof } = event;
  const manifest = readManifestIn(
    run.layout.attempt({ runId: run.spec.runId, sequence: event.n, taskId, number: attempt }),
  );
  for (const task of run.tasks) {
    if (task.id === taskId || landed.includes(task.id)) task.unfinished = event.unfinished ?? null;
    if (!landed.includes(task.id)) continue;
    const attempts = task.id === taskId ? attempt : 1;
    Object.assign(task, { status: 'done', proof, attempts }, proofIn(manifest, task.id));
  }
}
