// What the Run view and the status bar say about a run, and which buttons the view offers.
import { PHASES } from '../../client/api/format/details.ts';
import {
  describeBudget,
  describeCost,
  elapsedMs,
  formatDuration,
  grouped,
  listed,
  oneLine,
  progressOf,
  proofCounts,
  runControls,
  runLabel,
  tokensOf,
} from '../../client/api/format/index.ts';
import type { RunOverview } from '../../client/api/status/views/feed.ts';
import type { PhaseName, Status } from '../../client/api/types.ts';
import { suggestionsIn, withEditorActions } from '../advice.ts';
import { isUnderWay } from '../commands/arguments.ts';
import { CATALOG, type CommandName } from '../commands/catalog.ts';

export interface RunSummary {
  state: string;
  facts: [label: string, value: string][];
  /** Why the run has stopped or waits, and what to do. */
  advice: string;
  /** The first is the usual next step. */
  buttons: CommandName[];
}

type Overview = Partial<RunOverview>;

const stateOf = (status: Status): string => oneLine(String(runLabel(status)), 40);

function iterationOf({ status, iterations }: Overview): string | undefined {
  // The candidates of one attempt are one iteration.
  const building = new Set(status?.agents.filter(({ role }) => role === 'build').map(({ taskId }) => taskId));
  const iteration = iterations && iterations.spent + building.size;
  return iteration ? `${iteration}${iterations.most ? ` of ${iterations.most}` : ''}` : undefined;
}

function elapsedOf({ status, clock }: Overview, now: number): string | undefined {
  return clock && status?.runId ? formatDuration(Math.floor(elapsedMs(clock, now) / 1000) * 1000) : undefined;
}

/** Only the models that are running now. A setting may name another, and so may a tier or the reviewer's table. */
function modelsOf({ agents, pipeline }: Status): string | undefined {
  if (agents.length === 0 && !pipeline?.calls) return undefined;
  const running = [...agents.flatMap(({ call }) => call ?? []), ...(pipeline?.calls ?? [])].map(
    ({ model, provider, role }) =>
      `${model ?? 'default model'} (${provider}${role === 'build' ? '' : `, ${role}`})`,
  );
  return [...new Set(running)].join(', ') || 'none is running';
}

function workOf({ agents }: Status): string {
  const ids = [...new Set(agents.map(({ taskId }) => taskId))];
  const described = ids.map((id) => {
    const own = agents.filter(({ taskId }) => taskId === id);
    if (own.every(({ verifying }) => verifying)) return `${id} (verifying)`;
    if (own.length > 1) return `${id} (${own.length} candidates)`;
    return own[0]?.role === 'diagnose' ? `${id} (diagnosing)` : id;
  });
  return listed(described, 6);
}

const costOf = ({ usage }: Status): string | false =>
  describeCost(usage) ?? (tokensOf(usage) > 0 && `${grouped(tokensOf(usage))} tokens`);

const hasNothingToRun = ({ state, tasks }: Status): boolean =>
  state === 'idle' && !tasks.some(({ status }) => status === 'todo');

const CONTROLS: Record<RunOverview['controls'][number], CommandName[]> = {
  start: ['runLoop', 'runIteration'],
  resume: ['resume'],
  raise_budget: ['raiseBudget'],
  pause: ['pause'],
  stop: ['stop'],
  stop_now: ['stopNow'],
};

/** The buttons that deal with the reason for a stop. They come before the run's controls. */
function nextSteps(status: Status): CommandName[] {
  const { ending, pipeline, tasks, deadLetters } = status;
  if (hasNothingToRun(status)) return ['addTask', 'openPlan'];
  const isOnlySetAside = deadLetters.length > 0 && !tasks.some(({ status }) => status === 'todo');
  switch (ending?.reason === 'stopped' && isOnlySetAside ? 'set_aside' : ending?.reason) {
    case 'done':
      return pipeline ? ['openPipeline', 'openSummary'] : ['openSummary', 'stats'];
    case 'approval':
      return pipeline?.phase === 'approve-push' ? ['approve'] : ['approve', 'reject', 'openPlan'];
    case 'set_aside': {
      if (deadLetters.length === 0) return ['openPlan', 'runLoop'];
      const isApprovable = tasks.some((task) => CATALOG.approveTask.task?.(task, status));
      return ['showSetAside', 'requeue', ...(isApprovable ? (['approveTask'] as const) : []), 'takeOver'];
    }
    case 'alarm':
      return ['requeueAll'];
    case 'held':
      return ['openPipeline'];
    case 'red':
      return ['showOutput', 'addTask'];
    default:
      return [];
  }
}

/** ralph 0.1.0 does not send the `controls`. */
function buttonsOf(status: Status, controls = runControls(status)): CommandName[] {
  const all = [...nextSteps(status), ...controls.flatMap((control) => CONTROLS[control])];
  return all.filter((name) => name !== 'runIteration' || !status.pipeline);
}

export function runSummary(overview: Overview, now: number): RunSummary {
  const { status, problem, trouble } = overview;
  if (problem) {
    const buttons = suggestionsIn(problem.next).map(({ command }) => command);
    const isNew = buttons.includes('init') && problem.message.startsWith('There is no plan in');
    return {
      state: isNew ? 'no plan yet' : 'cannot read the plan',
      facts: [],
      advice: isNew
        ? 'Initialise the project, then add tasks below. If you already have a plan, name it under Settings.'
        : withEditorActions(`${problem.message} ${problem.next}`),
      buttons: buttons.filter((name) => name !== 'runLoop'),
    };
  }
  if (!status) return { state: '', facts: [], advice: '', buttons: [] };
  const { done, total } = progressOf(status.tasks);
  const { pipeline, ending, waitingFor, undelivered } = status;
  const facts = {
    'Working on': workOf(status),
    Model: modelsOf(status),
    Pipeline: pipeline && isUnderWay(status) && PHASES[pipeline.phase as PhaseName],
    Tasks: total > 0 && `${done} of ${total} done${proofCounts(status.tasks)}`,
    Iteration: iterationOf(overview),
    Elapsed: elapsedOf(overview, now),
    Cost: costOf(status),
    Budget: describeBudget(status.budget).join(', '),
    Branch: pipeline && status.branch,
  };
  const advice = [
    trouble,
    waitingFor,
    ending?.message,
    ending?.next,
    undelivered,
    hasNothingToRun(status) && 'No task is ready to run. Add your tasks, then run the loop.',
  ];
  return {
    state: stateOf(status),
    facts: Object.entries(facts).flatMap(([label, value]) => (value ? [[label, value]] : [])),
    advice: withEditorActions(advice.filter(Boolean).join('\n')),
    buttons: buttonsOf(status, overview.controls),
  };
}

export function statusBarText(overview: Overview, now: number): string | undefined {
  const { status } = overview;
  if (!status) return undefined;
  const iteration = iterationOf(overview);
  const parts = [stateOf(status), iteration && `iteration ${iteration}`, elapsedOf(overview, now)];
  return `$(${status.state === 'running' ? 'sync~spin' : 'checklist'}) ralph: ${parts.filter(Boolean).join(' · ')}`;
}
