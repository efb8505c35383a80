import { rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Client, WorkflowOptions } from '@temporalio/client';
import { UserError } from '../../../domain/errors.ts';
import { inheritedRegressions } from '../../../domain/regressions/regression.ts';
import { summarise } from '../../../domain/reporting/status.ts';
import { describeRejection } from '../../../domain/reporting/text/command.ts';
import { describeStop } from '../../../domain/reporting/text/stop.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { type Command, rejectionOf } from '../../../domain/run/commands.ts';
import type { Snapshot } from '../../../domain/run/snapshot.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { budgetStop } from '../../../domain/run/spending/budget.ts';
import { initialState, type RunState } from '../../../domain/run/state.ts';
import type { StopReason } from '../../../domain/run/stop-reason.ts';
import { awaitsPerson } from '../../../domain/run/stop-reason.ts';
import { escapeMarkdown, oneLine } from '../../../domain/text.ts';
import { FORMAT_MEMO } from '../../../worker/upgrade/format.ts';
import type { RunInput } from '../../../workflows/shared/messages.ts';
import { replaceFile } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { pathsOf } from '../../../workspace/plan/files/documents.ts';
import { submittedRunFile } from '../../../workspace/remote/run-links.ts';
import { archiveCurrentRun, previousRun, recordsOfAllPlans } from '../../../workspace/store/earlier-runs.ts';
import { addRunFileGitRules } from '../../../workspace/store/run-files/git-rules.ts';
import { Journal } from '../../../workspace/store/run-files/journal.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { publishSnapshot } from '../../../workspace/store/run-files/publish.ts';
import { oldRuns, removeRun } from '../../../workspace/store/run-files/retention.ts';
import { addRunFileToolRules } from '../../../workspace/store/run-files/tool-rules.ts';
import { deleteRoundBranch } from '../pipeline/repair.ts';
import { firstPipelineState } from '../pipeline/state.ts';
import type { Preflight } from '../preflight/index.ts';
import { withEarlierProofs } from '../status/earlier-proofs.ts';
import { rememberSettings, settingsInState } from './changed-settings.ts';
import { reserveRunId } from './run-id.ts';
import { ensureEngine, ensureWorker, type Say, WORKFLOW_TASK_TIMEOUT, withClient } from './runtime.ts';

export interface Continuation {
  /** Commands that the user gave after the last run had closed. The new run starts with them applied. */
  commands: readonly Command[];
}

/**
 * Starts a new run, which replaces the checkout's current run. The caller holds the start lock. A run that
 * continues the last run shares its budget.
 */
export async function launch(checked: Preflight, say: Say, continuation?: Continuation): Promise<void> {
  const { checkout } = checked;
  const { home, workflowId } = checkout;
  home.create();
  const spec = { ...checked.spec, runId: await reserveRunId(checkout) };
  const ready = { ...checked, spec };
  const last = lastRunOfPlan(ready);
  const state = firstState(spec, last, continuation);
  const external = await ensureEngine(home, say, checkout);
  await ensureWorker(checkout, external, true);

  await withClient(home, external, async (client) => {
    const { hasSearchAttributes, keepHistories } = await import('../../../worker/engine/namespace.ts');
    const [searchable] = await Promise.all([hasSearchAttributes(client), external ?? keepHistories(client)]);
    if (checkout.spec.read()?.branch !== spec.branch) await deleteRoundBranch(checkout);
    await record(ready, state, last);
    rememberSettings(checkout, ready.spec);
    rmSync(submittedRunFile(checkout).path, { force: true });
    await startWorkflow(client, ready, state, searchable, {
      workflowId,
      taskQueue: workflowId,
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    });
  });
}

/** @internal Its types come from a bundled library. */
export async function startWorkflow(
  client: Client,
  { checkout, spec }: Pick<Preflight, 'checkout' | 'spec'>,
  state: RunState,
  searchable: boolean,
  where: WorkflowOptions,
): Promise<void> {
  const project = oneLine(basename(checkout.root));
  const input: RunInput = { state, revision: 0, project: searchable ? project : null };
  await client.workflow.start(state.pipeline ? 'pipeline' : 'loop', {
    ...where,
    args: [input],
    memo: { ...where.memo, ...FORMAT_MEMO },
    staticSummary: escapeMarkdown(
      oneLine(
        `${project}: ${spec.options.job?.title ?? spec.files.plan.path} with ${spec.providers[0].name}`,
        90,
      ),
    ),
    staticDetails: escapeMarkdown(`Run ${spec.runId}. Work lands on ${spec.branch}.`),
    typedSearchAttributes: searchable
      ? [{ key: { name: 'RalphProject', type: 'KEYWORD' }, value: project }]
      : [],
  });
}

export function firstState(
  spec: RunSpec,
  last: Snapshot | null,
  continuation: Continuation | undefined,
): RunState {
  const { runId, limits } = spec;
  const fresh = initialState({
    ...settingsInState(spec),
    runId,
    limits,
    startedAt: Date.now(),
    records: last?.state.records ?? [],
    hasProjectCheck: spec.projectCheck !== null,
  });
  const reason = last?.state.stopReason?.reason;
  // A run that follows a crash inherits the spending so far, so the budget is not granted twice.
  const pipeline = firstPipelineState(spec, last?.state ?? null, !!continuation);
  const continuesPipeline = !!pipeline && pipeline.id !== runId;
  const shared =
    last && (continuesPipeline || (continuation ? reason !== 'done' : reason === 'interrupted'))
      ? last.state
      : fresh;
  const inherited: RunState = {
    ...fresh,
    pipeline,
    edits: last?.state.edits ?? [],
    // An empty list makes the hosts forget the guidance of a finished plan.
    guidance: last?.state.guidance && (reason === 'done' ? [] : last.state.guidance),
    regressions: inheritedRegressions((last?.state ?? fresh).regressions),
    usage: shared.usage,
    clock: { spentMs: shared.clock.spentMs, since: null },
  };
  const state = withCommands(inherited, continuation?.commands ?? [], last?.state.stopReason ?? null);
  const spent = budgetStop(state, Date.now());
  if (!spent) return state;
  const { message, next } = describeStop(spent, spec);
  throw new UserError(message, next);
}

/** Applies commands to a new run's state. It refuses those that an open run would refuse. */
function withCommands(first: RunState, commands: readonly Command[], lastStop: StopReason | null): RunState {
  // A pipeline whose workflow was lost while it waited at a gate can still be approved.
  let state = { ...first, stopReason: lastStop && awaitsPerson(lastStop) ? lastStop : null };
  for (const command of commands) {
    const rejection = rejectionOf(state, command);
    if (rejection) {
      const { message, next } = describeRejection(rejection, command);
      throw new UserError(message, next);
    }
    state = applyCommand(state, command);
  }
  return { ...state, stopReason: null };
}

/** Writes the run's spec, which the worker reads, and its first snapshot, which the views read. */
export async function record(
  { checkout, spec, plan, warnings }: Preflight,
  state: RunState,
  last: Snapshot | null,
): Promise<void> {
  const layout = new RunFiles(checkout, spec);
  // A side job leaves retention to the main run, whose folder may be in use.
  if (!checkout.isSideJob) {
    archiveCurrentRun(checkout);
    for (const folder of oldRuns(layout, spec.keepRuns - 1, recordsOfAllPlans(checkout))) removeRun(folder);
  }
  await addRunFileGitRules(new Git(checkout.root));
  await addRunFileToolRules(checkout.root, spec.project);
  if (checkout.name) replaceFile(layout.nameFile(), checkout.name);
  const journal = new Journal(layout.journal);
  journal.append('started', {
    event: 'started',
    spec: spec.files.plan.path,
    tasks: plan.tasks.length,
    harness: spec.providers[0].name,
    model: spec.providers[0].model,
    branch: spec.branch,
    workflowId: spec.workflowId,
  });
  for (const message of warnings) journal.append(message, { event: 'warning', type: 'preflight', message });
  const tasks =
    state.pipeline && last
      ? last.tasks
      : await withEarlierProofs(summarise(plan.tasks, last?.tasks), {
          root: checkout.root,
          dir: join(checkout.root, spec.project),
          paths: pathsOf(checkout.root, spec.files),
        });
  checkout.spec.write(spec);
  publishSnapshot(checkout, spec, {
    revision: 0,
    state,
    announcing: false,
    planDigest: '',
    tasks,
  });
}

/** The last run of the same plan on the same branch. The new run inherits its attempts and dead letters. */
export function lastRunOfPlan({ checkout, spec, newBranch }: Preflight): Snapshot | null {
  // A user starts a pipeline over by deleting its branch.
  if (checkout.isSideJob || (spec.options.job && newBranch)) return null;
  return previousRun(checkout, spec)?.snapshot ?? null;
}
