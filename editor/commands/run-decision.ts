// Decides what "Run the Loop" and its variants do, so that they act on the plan that the Tasks list shows.
import type { PlanPlace, TaskDetail } from '../../client/api/plan/tasks.ts';
import type { Status } from '../../client/api/types.ts';
import { type RunValues, settingFlags } from './arguments.ts';
import { type CommandName, IN_BACKGROUND } from './catalog.ts';

export interface RunDecision {
  /** The ralph commands to run, in order. */
  steps: string[][];
  /** What to say once they have succeeded. */
  message: string;
  buttons?: CommandName[];
}

export interface RunRequest {
  values: RunValues;
  /** What the command sets itself, such as one iteration. */
  overrides: Pick<RunValues, 'iterations' | 'parallel' | 'provider'>;
}

/** What `ralph task list --json` prints. */
export type PlanListing = PlanPlace & { tasks: Pick<TaskDetail, 'status' | 'waitsFor' | 'waitsForStage'>[] };

const explain = (message: string, ...buttons: CommandName[]): RunDecision => ({
  steps: [],
  message,
  buttons,
});
const limitFlag = ({ iterations }: RunValues): string =>
  iterations ? `--iterations=${iterations}` : '--all';
const parallelFlag = ({ parallel }: RunValues): string[] => (parallel ? [`--parallel=${parallel}`] : []);

/** A plan on a run's own branch can only be continued by that run, with its agent. */
function resumeRun({ values, overrides }: RunRequest): RunDecision {
  if (overrides.iterations || overrides.provider)
    return explain(
      'This plan belongs to a pipeline, which can only go on with its own agent and limits.',
      'resume',
    );
  return {
    steps: [['resume', ...parallelFlag(overrides), ...settingFlags('review', values)]],
    message: `The pipeline has resumed, on its own branch. ${IN_BACKGROUND}`,
  };
}

/** The decision if the run's state alone settles it. Otherwise it depends on the plan, and `decideByPlan` makes it. */
export function decideByState(
  status: Status | null | undefined,
  request: RunRequest,
): RunDecision | undefined {
  if (!status) return undefined;
  const { state, ending, pipeline } = status;
  const { values, overrides } = request;
  if (state === 'stopping')
    return explain('The run is stopping, so no other can start yet.', 'resume', 'stopNow');
  if (state === 'running' || state === 'waiting' || state === 'paused') {
    if (overrides.provider && overrides.provider !== status.provider)
      return explain('A run with another agent is open. Stop it first.', 'stop');
    // `ralph run` joins the open run, and changes only its limits.
    const join = ['run', '--detach', limitFlag({ ...values, ...overrides }), ...parallelFlag(overrides)];
    return state === 'paused'
      ? {
          steps: [join, ['resume', ...settingFlags('review', values)]],
          message: 'The paused run has resumed.',
        }
      : { steps: [join], message: 'A run is already in progress. It keeps its own agent and model.' };
  }
  if (ending?.reason === 'approval') return explain('The pipeline waits for your approval.', 'approve');
  return pipeline && ending && ending.reason !== 'done' ? resumeRun(request) : undefined;
}

export function decideByPlan(
  status: Status | null | undefined,
  { file, branch, tasks }: PlanListing,
  request: RunRequest,
): RunDecision {
  const open = tasks.filter((task) => task.status !== 'done' && task.status !== 'skipped');
  // A run that failed after its last task can still have checks to repeat and work to deliver.
  if (open.length === 0 && ['done', 'idle'].includes(status?.state ?? 'idle'))
    return explain('Every task of the plan is done, so there is nothing to run.', 'addTask');
  const isReady = open.some((task) => task.status === 'todo' && !task.waitsFor.length && !task.waitsForStage);
  if (open.length > 0 && !isReady)
    return explain(
      'No task can run: each open task is blocked or set aside, or waits for one that is.',
      status?.deadLetters.length ? 'requeue' : 'openPlan',
      'addTask',
    );
  if (file === null) return resumeRun(request);
  const values = { ...request.values, ...request.overrides };
  const flags = [
    limitFlag(values),
    ...settingFlags('build', values),
    ...(branch ? [`--branch=${branch}`] : []),
  ];
  // ralph 0.1.0 does not say where the plan is.
  const plan = file ?? values.plan;
  return {
    steps: [['run', '--detach', ...flags, ...(plan ? ['--', plan] : [])]],
    message: `The run has started. ${IN_BACKGROUND}`,
  };
}
