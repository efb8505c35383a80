// What a view shows of a run at one moment.
import { basename } from 'node:path';
import { UserError } from '../../../../domain/errors.ts';
import type { PhaseName } from '../../../../domain/pipeline/pipeline.ts';
import { type RunControl, runControls } from '../../../../domain/reporting/controls.ts';
import type { Status } from '../../../../domain/reporting/status.ts';
import { budgetStop, elapsedMs } from '../../../../domain/run/spending/budget.ts';
import type { StopReason } from '../../../../domain/run/stop-reason.ts';
import { runUiUrl } from '../../../../worker/supervisor/records.ts';
import { type Handoff, waitingHandoffs } from '../../../../workspace/store/handoff/waiting.ts';
import type { ActionContext } from '../../actions.ts';
import { readShownBacklog, type ShownBacklog } from '../../forge/shown-backlog.ts';
import { openFolders } from '../../handoff/take-over.ts';
import { type PlanAtGate, readPlanAtGate } from '../../pipeline/gate.ts';
import { lastRun, troubleOf } from '../index.ts';
import { listRuns } from '../runs/past-runs.ts';
import { shownRun } from './shown-run.ts';

export interface RunOverview extends ShownBacklog {
  project: string;
  runs: string[];
  /** The run works beside the main run, as a backlog's pipelines do. */
  named: boolean;
  /** True if this is the checkout's last run, or there has been no run. Only then does the view offer controls. */
  current: boolean;
  controls: RunControl[];
  /** Null if no plan can be read. `problem` then says why. */
  status: Status | null;
  problem: { message: string; next: string } | null;
  trouble: string | null;
  /** Says more exactly than `status.ending.reason` why the current run has stopped. */
  stopCode: StopReason['code'] | null;
  projectCheck: string | null;
  temporalUrl: string | null;
  route: PhaseName[];
  /** The run's elapsed time. `since` is null while the clock is stopped. */
  clock: { spentMs: number; since: number | null };
  iterations: { spent: number; most: number | null };
  /** No agent can start on the plan's open tasks until the budget is raised. */
  budgetSpent: boolean;
  handoffs: Handoff[];
  /** The tasks that a person has taken over, each with the folder of its work. */
  folders: { taskId: string; path: string }[];
  /** All of ralph's worktrees are below this folder. */
  worktreesFolder: string;
  /** The plan that waits for approval, with any edits since it was drafted. Absent while it is not valid. */
  gate?: PlanAtGate;
}

export async function readOverview(context: ActionContext, runId: string | undefined): Promise<RunOverview> {
  const { checkout, cwd } = context;
  const withoutRun: RunOverview = {
    project: basename(checkout.root),
    runs: [],
    named: checkout.name !== null,
    current: !runId,
    controls: [],
    status: null,
    problem: null,
    trouble: troubleOf(checkout),
    stopCode: null,
    projectCheck: null,
    temporalUrl: null,
    route: [],
    clock: { spentMs: 0, since: null },
    iterations: { spent: 0, most: null },
    budgetSpent: false,
    handoffs: [],
    folders: [],
    worktreesFolder: checkout.home.worktrees.dir,
    ...(await readShownBacklog(checkout)),
  };
  try {
    const { status, current } = await shownRun(context, runId);
    const last = lastRun(checkout);
    const known = { ...withoutRun, runs: listRuns(checkout, cwd), status, current };
    if (!current) return known;
    if (last?.spec.runId !== status.runId) return { ...known, controls: runControls(status) };
    const { state, updatedAt } = last.snapshot;
    const { stopReason } = state;
    const stillRunning = stopReason?.code === 'processes_gone' ? stopReason.stillRunning : 0;
    return {
      ...known,
      controls: runControls(status, stillRunning).filter((control) => control !== 'start' || !checkout.name),
      stopCode: stopReason?.code ?? null,
      projectCheck: last.spec.projectCheck,
      temporalUrl: runUiUrl(checkout),
      route: state.pipeline?.route ?? [],
      clock: stopReason ? { spentMs: elapsedMs(state.clock, updatedAt), since: null } : state.clock,
      ...(!last.spec.verifyOnly && {
        iterations: { spent: state.iterations, most: state.limits.iterations },
      }),
      budgetSpent:
        stopReason?.reason !== 'done' &&
        !!budgetStop(
          { ...state, limits: { ...state.limits, ...status.budget } },
          stopReason ? updatedAt : Date.now(),
        ),
      folders: openFolders(checkout, last),
      handoffs: waitingHandoffs(checkout),
      gate: await readPlanAtGate(checkout),
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { ...withoutRun, problem: { message: error.message, next: error.next } };
  }
}
