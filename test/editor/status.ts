import { idleStatus, summarise } from '../../domain/reporting/status.ts';

/** A status whose tasks are given as `{ T1: 'done' }`. */
export function statusWith(more = {}, tasks: Record<string, string> = { T1: 'todo' }) {
  const plan = Object.entries(tasks).map(([id, status]) => ({
    id,
    title: `Do ${id}`,
    status,
    blocker: null,
  }));
  return { ...idleStatus('workflow', 'plan.md', summarise(plan)), ...more };
}

export const ended = (state: string, reason: string, next = '') => ({
  state,
  runId: 'run',
  ending: { reason, message: 'It ended.', next },
});

export const PIPELINE = { pipeline: { id: 'run', phase: 'loop', url: null } };
