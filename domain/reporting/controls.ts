// Decides which buttons a view offers for a run.
import type { StopCategory } from '../run/stop-reason.ts';
import type { Status } from './status.ts';

/** `start` takes new settings. `stop` lets the running attempts finish, and `stop_now` ends them. */
export type RunControl = 'start' | 'resume' | 'raise_budget' | 'pause' | 'stop' | 'stop_now';

/** After these, the run can go on as it was once the cause is gone. */
const RESUMABLE: StopCategory[] = ['provider', 'alarm', 'held', 'error', 'stopped', 'interrupted'];

/** The main control comes first. `stillRunning` counts the agents and checks that have outlived the run's worker. */
export function runControls(
  { state, ending, pipeline, tasks }: Pick<Status, 'state' | 'ending' | 'pipeline' | 'tasks'>,
  stillRunning = 0,
): RunControl[] {
  if (state === 'running') return ['pause', 'stop', 'stop_now'];
  if (state === 'waiting') return ['resume', 'pause', 'stop', 'stop_now'];
  if (state === 'paused') return ['resume', 'stop', 'stop_now'];
  if (state === 'stopping') return ['resume', 'stop_now'];
  if (stillRunning > 0) return ['resume', 'stop_now'];

  const reason = ending?.reason;
  const inPipeline = !!pipeline && !!reason && reason !== 'done';
  const resumes = RESUMABLE.some((one) => one === reason) || (inPipeline && state !== 'needs_you');
  const waitsForAnswer = state === 'needs_you' && reason !== 'provider';
  const starts = !inPipeline && !waitsForAnswer && tasks.some(({ status }) => status === 'todo');
  const controls: (RunControl | false)[] = [
    reason === 'budget' ? 'raise_budget' : resumes && 'resume',
    starts && 'start',
    state === 'needs_you' && 'stop',
  ];
  return controls.filter((control) => control !== false);
}
