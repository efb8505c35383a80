import * as z from 'zod';
import { UserError } from '../../../../domain/errors.ts';
import { totalsOf } from '../../../../domain/ledger/entries.ts';
import { runLabel } from '../../../../domain/reporting/labels.ts';
import { progressOf, type Status } from '../../../../domain/reporting/status.ts';
import type { Usage } from '../../../../domain/run/spending/usage.ts';
import { LineReader } from '../../../../workspace/store/run-files/line-reader.ts';
import type { ActionContext } from '../../actions.ts';
import { startOfRun } from '../../run/run-id.ts';
import { inRun, shownRun } from '../views/shown-run.ts';
import { layoutOf, runsIn } from './past-runs.ts';

const RUNS_LISTED = 100;

export interface ListedRun extends Pick<Status, 'state' | 'plan' | 'branch' | 'provider' | 'pipeline'> {
  id: string;
  /** Null for the checkout's main run. */
  name: string | null;
  /** The state in words. */
  label: string;
  message: string | null;
  startedAt: number;
  /** From the start to the last event. */
  durationMs: number;
  /** The tasks that landed in this run, and the progress of the whole plan after it. */
  landed: number;
  progress: { done: number; total: number };
  /** What this run used, without the runs whose budget it shares. */
  usage: Usage;
}

function lastEventTime(journal: string): number | undefined {
  const [lines] = new LineReader(journal, { bytes: 0 }).readBackwards();
  const timestamp = /"timestamp":"([^"]+)"/.exec(lines?.at(-1) ?? '')?.[1];
  return z.iso.datetime().transform(Date.parse).safeParse(timestamp).data;
}

async function describeRun(context: ActionContext, id: string): Promise<ListedRun> {
  const { checkout, cwd } = context;
  const { status } = await shownRun(context, id);
  const { state, plan, branch, provider, pipeline, tasks, otherEntries, ending } = status;
  const entries = [...tasks.flatMap(({ ledger }) => ledger), ...otherEntries];
  const own = entries.filter(({ name }) => name.startsWith(`${id}/`));
  const startedAt = startOfRun(id);
  const endedAt = ending ? lastEventTime(layoutOf(checkout, cwd, id).journal) : Date.now();
  return {
    ...{ id, state, plan, branch, provider, pipeline, startedAt },
    name: checkout.name,
    label: runLabel(status),
    message: ending?.message ?? null,
    durationMs: (endedAt ?? startedAt) - startedAt,
    landed: own.filter(({ outcome }) => outcome === 'landed').length,
    progress: progressOf(tasks),
    // Release 0.1.0 kept only a total.
    usage: entries.some(({ name }) => name !== '') ? totalsOf(own).usage : status.usage,
  };
}

/** The project's latest runs, named runs included, newest first. A run whose files cannot be read is left out. */
export async function describeRuns(context: ActionContext): Promise<ListedRun[]> {
  const runs: ListedRun[] = [];
  for (const id of runsIn(layoutOf(context.checkout, context.cwd)).slice(0, RUNS_LISTED))
    try {
      runs.push(await inRun(context, id, (own) => describeRun(own, id)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  return runs;
}
