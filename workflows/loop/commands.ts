import { defineSignal, setHandler } from '@temporalio/workflow';
import { applyCommand, COMMANDS, type Command } from '../../domain/run/commands.ts';
import { isSignedObject, isUnsigned } from '../../domain/run/signed-payload.ts';
import type { RunState } from '../../domain/run/state.ts';
import { awaitsPerson } from '../../domain/run/stop-reason.ts';
import { stateQuery } from '../shared/messages.ts';
import type { Run } from './run.ts';

/** The one thing that a plain signal may carry. Anything else in it is dropped. */
function taskIdIn(payload: unknown): string | undefined {
  const body = isUnsigned(payload) ? payload.unsigned : payload;
  const id = typeof body === 'object' && body !== null && 'taskId' in body ? body.taskId : undefined;
  return (typeof id === 'string' && id.length <= 200) || typeof id === 'number' ? String(id) : undefined;
}

function requestIn(kind: Command['kind'], payload: unknown): Command | undefined {
  if (isSignedObject(payload)) return { ...(payload as object), kind } as Command;
  if (!COMMANDS[kind].plain) return undefined;
  if (kind !== 'requeue' && kind !== 'skip') return { kind } as Command;
  const taskId = taskIdIn(payload);
  return taskId === undefined ? undefined : { kind, taskId };
}

function noticeOf(before: RunState, after: RunState): string | false {
  if (after.stopping !== before.stopping)
    return after.stopping
      ? `Stopping after the current attempt${after.active.length > 1 ? 's' : ''}.`
      : 'Resumed.';
  return after.paused !== before.paused && (after.paused ? 'Paused: no new attempt will start.' : 'Resumed.');
}

export function take(run: Run, request: Command): void {
  const closing = run.state.ending !== null && !awaitsPerson(run.state.ending);
  if (closing) return;
  const state = applyCommand(run.state, request);
  const message = noticeOf(run.state, state);
  run.update(state, message ? [{ event: 'notice', message }] : []);
  run.nudged = true;
}

/** Handlers only change the state and never wait, so none is left half done at continue-as-new. */
export function handleMessages(run: Run): void {
  setHandler(stateQuery, () => run.state, { description: 'The state of the run.' });
  for (const kind of Object.keys(COMMANDS) as Command['kind'][]) {
    const handle = (payload: unknown): void => {
      const request = requestIn(kind, payload);
      if (request) (run.relay ?? ((one) => take(run, one)))(request);
    };
    setHandler(defineSignal<[unknown]>(kind), handle, { description: COMMANDS[kind].description });
  }
}
