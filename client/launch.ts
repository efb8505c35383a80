import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { initialState, type RunState } from '../domain/run-state.ts';
import type { Snapshot } from '../domain/snapshot.ts';
import { summarise } from '../domain/status.ts';
import { escapeMarkdown, oneLine } from '../domain/text.ts';
import type { LoopInput } from '../workflows/messages.ts';
import { Git } from '../workspace/git/git.ts';
import { tellGitOfOurFiles } from '../workspace/mirror/git-rules.ts';
import { Journal } from '../workspace/mirror/journal.ts';
import { MirrorLayout } from '../workspace/mirror/layout.ts';
import { publishSnapshot } from '../workspace/mirror/publish.ts';
import type { Preflight } from './preflight/index.ts';
import { ensureEngine, ensureWorker, type Say, withClient } from './runtime.ts';

/** A workflow task that dies with its worker is given to the next one after this long. */
const WORKFLOW_TASK_TIMEOUT = '5s';

/** Starts a new run, in place of any that the checkout had. The caller holds the start lock. */
export async function launch(
  ready: Preflight,
  say: Say,
  adjust = (state: RunState): RunState => state,
): Promise<void> {
  const { checkout, spec } = ready;
  const { home, workflowId } = checkout;
  home.create();
  const external = await ensureEngine(home, say);
  await ensureWorker(checkout, external, true);

  await withClient(home, external, async (client) => {
    const { hasSearchAttributes, keepHistories } = await import('../worker/namespace.ts');
    const [searchable] = await Promise.all([hasSearchAttributes(client), external ?? keepHistories(client)]);
    const state = await record(ready, adjust);
    const project = oneLine(basename(checkout.root));
    const input: LoopInput = { state, revision: 0, project: searchable ? project : null };
    await client.workflow.start('loop', {
      workflowId,
      taskQueue: workflowId,
      args: [input],
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      staticSummary: escapeMarkdown(
        oneLine(`${project}: ${spec.files.plan.path} with ${spec.provider.name}`, 90),
      ),
      staticDetails: escapeMarkdown(`Run ${spec.runId}. Work lands on ${spec.branch}.`),
      typedSearchAttributes: searchable
        ? [{ key: { name: 'RalphProject', type: 'KEYWORD' }, value: project }]
        : [],
    });
  });
}

/** Puts the run on disk: its spec for the worker, its first state for viewers. */
async function record(ready: Preflight, adjust: (state: RunState) => RunState): Promise<RunState> {
  const { checkout, spec, plan, warnings } = ready;
  const last = lastRunOfPlan(ready);
  const { runId, limits, projectCheck } = spec;
  const records = last?.state.records ?? [];
  const state = adjust(
    initialState({ runId, limits, records, startedAt: Date.now(), hasProjectCheck: projectCheck !== null }),
  );

  await tellGitOfOurFiles(new Git(checkout.root));
  const journal = new Journal(new MirrorLayout(checkout, spec).journal);
  journal.tell('started', {
    event: 'started',
    spec: spec.files.plan.path,
    tasks: plan.tasks.length,
    harness: spec.provider.name,
    model: spec.provider.model,
    branch: spec.branch,
    workflowId: spec.workflowId,
  });
  for (const message of warnings) journal.tell(message, { event: 'warning', type: 'preflight', message });
  checkout.spec.write(spec);
  const attempts = new Map(last?.tasks.map((task) => [task.id, task.attempts]));
  publishSnapshot(checkout, spec, {
    revision: 0,
    state,
    planDigest: '',
    tasks: summarise(plan.tasks, attempts),
  });
  return state;
}

/** Attempts and dead letters carry over from the last run, if that was of the same plan in the same project. */
function lastRunOfPlan({ checkout, spec }: Preflight): Snapshot | null {
  const last = checkout.spec.read();
  const same = last?.files.plan.path === spec.files.plan.path && last.branch === spec.branch;
  return same && existsSync(new MirrorLayout(checkout, last).run) ? checkout.snapshot.read() : null;
}
