import { setHandler } from '@temporalio/workflow';
import { awaitsPerson } from '../domain/ending.ts';
import type { RunState } from '../domain/run-state.ts';
import { requeued, resumed, skipped } from '../domain/transitions.ts';
import { isSignedObject, isUnsigned } from '../domain/trust.ts';
import {
  limitSignal,
  pauseSignal,
  requeueSignal,
  resumeSignal,
  skipSignal,
  stateQuery,
  stopSignal,
} from './messages.ts';
import type { Run } from './run.ts';

/** The one thing that a plain signal may carry. Anything else in it is dropped. */
function taskIdIn(payload: unknown): string | undefined {
  const body = isUnsigned(payload) ? payload.unsigned : payload;
  const id = typeof body === 'object' && body !== null && 'taskId' in body ? body.taskId : undefined;
  return (typeof id === 'string' && id.length <= 200) || typeof id === 'number' ? String(id) : undefined;
}

/** Handlers only change the state and never wait, so none is left half done at continue-as-new. */
export function handleMessages(run: Run): void {
  const apply = (state: RunState, message?: string): void => {
    const closing = run.state.ending !== null && !awaitsPerson(run.state.ending);
    if (closing) return;
    run.update(state, message ? [{ event: 'notice', message }] : []);
    run.nudged = true;
  };
  const pause = (): void => {
    if (!run.state.paused) apply({ ...run.state, paused: true }, 'Paused: no new attempt will start.');
  };
  const stop = (): void => {
    if (!run.state.stopping)
      apply({ ...run.state, stopping: true, ending: null }, 'Stopping after the current attempt.');
  };
  const resume = (): void => apply(resumed(run.state), run.state.paused ? 'Resumed.' : undefined);

  setHandler(stateQuery, () => run.state, { description: 'The state of the run.' });
  setHandler(pauseSignal, pause, { description: 'Finish the current attempt, then start no other.' });
  setHandler(resumeSignal, resume, { description: 'Carry on after a pause, or cut a wait short.' });
  setHandler(stopSignal, stop, { description: 'End the run after the current attempt.' });
  setHandler(
    requeueSignal,
    (payload) => {
      const taskId = taskIdIn(payload);
      if (taskId === undefined) return;
      apply(requeued(run.state, taskId, isSignedObject(payload) ? (payload.hint ?? null) : null));
    },
    { description: 'Give a task that was set aside new attempts. Input: {"taskId": "T2"}' },
  );
  setHandler(
    skipSignal,
    (payload) => {
      const taskId = taskIdIn(payload);
      if (taskId !== undefined) apply(skipped(run.state, taskId));
    },
    { description: 'Mark a task as skipped, so that its dependants go on. Input: {"taskId": "T2"}' },
  );
  setHandler(
    limitSignal,
    (payload) => {
      if (!isSignedObject(payload) || payload.iterations === undefined) return;
      const iterations = payload.iterations === null ? null : run.state.iterations + payload.iterations;
      apply({ ...run.state, limits: { ...run.state.limits, iterations } });
    },
    { description: 'Sent by `ralph run` when it joins the run. Ignored unless signed.' },
  );
}
