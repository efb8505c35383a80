import { join } from 'node:path';
import * as z from 'zod';
import type { Failure } from '../../domain/attempt/failure.ts';
import { describeEnd, publicOutcome } from '../../domain/reporting/text/event.ts';
import { describeFailure } from '../../domain/reporting/text/failure.ts';
import type { WorkflowEvent } from '../../domain/run/workflow-events.ts';
import { oneLine } from '../../domain/text.ts';
import { JsonFile } from '../../workspace/files.ts';
import type { RunContext } from '../context.ts';
import { readBuildNotes } from '../worktrees/build-notes.ts';
import type { EndRecord } from './ledger-records.ts';

const REASON_CHARACTERS = 240;
const resultSchema = z.object({ outcome: z.object({ commit: z.string().optional() }) });

function resultFor(taskId: string, outcome: string, failure: Failure | null): EndRecord['tasks'][number] {
  const reason = failure && oneLine(describeFailure(failure), REASON_CHARACTERS);
  return { taskId, outcome, cause: failure?.code ?? null, reason };
}

/** Adds the attempts that these events end to the ledger. A batch that did not land counts for its first task. */
export function recordEndedAttempts(run: RunContext, events: readonly WorkflowEvent[]): void {
  const { ledger, layout, spec } = run;
  for (const [index, event] of events.entries()) {
    if (event.event !== 'attempt_ended') continue;
    const { taskId, landed, durationMs, candidate } = event;
    const key = { runId: spec.runId, sequence: event.n, taskId, number: event.attempt };
    const tasks = (landed.length > 0 ? landed : [taskId]).map((id) => ({
      ...resultFor(id, publicOutcome(event.outcome), event.failure),
      ...(event.notChosen && { reason: describeEnd(event) }),
    }));
    // The batched tasks that did not land with the others are reported straight after their attempt.
    for (const next of events.slice(index + 1)) {
      if (next.event !== 'batched_task_failed') break;
      tasks.push(resultFor(next.taskId, 'refused', next.failure));
    }
    const result = new JsonFile(join(layout.attempt(key), 'result.json'), resultSchema).read();
    const { handedIn } = readBuildNotes(run, key);
    ledger.endAttempt(key, {
      durationMs,
      tasks,
      handedIn,
      candidate,
      commit: result?.outcome.commit ?? null,
    });
  }
}
