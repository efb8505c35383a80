import type { WorkflowExecutionInfo } from '@temporalio/client';
import * as z from 'zod';
import { SHARED_PREFIX } from '../../../../domain/remote/lease.ts';
import { phaseOf } from '../../../../domain/run/state.ts';
import { externalTarget } from '../../../../worker/engine/target.ts';
import { knownCheckouts } from '../../../../worker/supervisor/records.ts';
import { TeamKey } from '../../../../workspace/remote/key.ts';
import type { Home } from '../../../../workspace/store/home.ts';
import { withClient } from '../../run/runtime.ts';
import { lastRun } from '../index.ts';

/** The latest run of a checkout, or of a branch that a team's workers serve. */
export interface RunEntry {
  /** The checkout's folder or, for a team's run, the remote. */
  repository: string;
  /** What to give to `--run`, for a named run. */
  name?: string;
  branch: string;
  kind: 'run' | 'pipeline';
  state: string;
  remote: boolean;
  startedAt: string;
  workflowId: string;
}

const MAX_WORKFLOWS = 5000;
const memoSchema = z.object({ repository: z.string(), branch: z.string() });

function ownRuns(home: Home): RunEntry[] {
  return knownCheckouts(home).flatMap((checkout) => {
    const last = (checkout.scope === null || checkout.name !== null) && lastRun(checkout);
    if (!last) return [];
    const {
      spec,
      snapshot: { state },
    } = last;
    return {
      repository: checkout.root,
      ...(checkout.name && { name: checkout.name }),
      branch: spec.branch,
      kind: state.pipeline ? 'pipeline' : 'run',
      state: phaseOf(state),
      remote: false,
      startedAt: new Date(state.startedAt).toISOString(),
      workflowId: spec.workflowId,
    };
  });
}

/** The state of a team's run. On a server without ralph's search attributes, only open or closed is known. */
function stateOf({ status: { name }, typedSearchAttributes }: WorkflowExecutionInfo): string {
  const phase = typedSearchAttributes.get({ name: 'RalphPhase', type: 'KEYWORD' });
  if (name === 'RUNNING') return phase ?? 'open';
  return name === 'COMPLETED' ? (phase ?? 'closed') : 'interrupted';
}

async function teamRuns(home: Home): Promise<RunEntry[]> {
  const target = externalTarget();
  if (!target || !process.env.RALPH_TEAM_KEY) return [];
  const query = `WorkflowType IN ('loop', 'pipeline') AND WorkflowId STARTS_WITH '${SHARED_PREFIX}' AND ExecutionStatus != 'ContinuedAsNew'`;
  const latest = new Map<string, RunEntry>();
  const list = async (runs: AsyncIterable<WorkflowExecutionInfo>): Promise<void> => {
    let seen = 0;
    for await (const run of runs) {
      if (++seen > MAX_WORKFLOWS) break;
      const { workflowId, type, memo, startTime } = run;
      // Skip child workflows, which have no memo, and other teams' runs, whose memos cannot be decrypted.
      const { data } = memoSchema.safeParse(memo);
      const startedAt = startTime.toISOString();
      if (!data || startedAt < (latest.get(workflowId)?.startedAt ?? '')) continue;
      const kind = type === 'pipeline' ? 'pipeline' : 'run';
      latest.set(workflowId, { ...data, kind, state: stateOf(run), remote: true, startedAt, workflowId });
    }
  };
  await withClient(
    home,
    target,
    (client) => list(client.workflow.list({ query })),
    TeamKey.fromEnvironment(),
  );
  return [...latest.values()];
}

/** Newest first. */
export async function listAllRuns(home: Home): Promise<RunEntry[]> {
  return [...ownRuns(home), ...(await teamRuns(home))].sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}
