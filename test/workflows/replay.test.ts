// A run that is open during an upgrade is replayed by the new code, unless WORKFLOW_FORMAT has changed.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { ApplicationFailure } from '@temporalio/common';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { routeOf } from '../../domain/pipeline/pipeline.ts';
import { LEASE_LOST } from '../../domain/remote/lease.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { PULL_STEPS, startPolling } from '../support/polling.ts';
import { until } from '../support/sandbox.js';
import { buildOf, failedCheck, inspectionOf, WORKFLOW_BUNDLE, workflowBench } from '../support/workflows.ts';

const FOLDER = join(import.meta.dirname, '../histories');
const startLoop = workflowBench();
const replay = (history, id) => Worker.runReplayHistory({ workflowBundle: WORKFLOW_BUNDLE }, history, id);

/** A run that takes most paths through the workflows. Returns the history of each of its workflows, by id. */
async function eventfulRun(pipeline = null, parallel = 1, hosts = false) {
  const diagnosis = {
    category: 'transient',
    confidence: 'high',
    summary: 'So.',
    guidance: null,
    question: null,
    clarification: null,
    parts: [],
  };
  const moves = [
    { kind: 'think', turn: 1 },
    { kind: 'use', at: 1, calls: [{ index: 0, name: 'glob' }] },
    { kind: 'compact' },
    { kind: 'end' },
  ];
  let losses = 0;
  const limited = { kind: 'busy', cause: 'limit', reason: 'later', retryAt: Date.now() + 3_600_000 };
  const { world, handle, client } = await startLoop(
    ['T1', 'T2'],
    {
      build: (_, { calls }) => buildOf('t', calls.length === 1 ? { outcome: limited } : {}),
      inspectCandidate: () => inspectionOf('t', { concerns: ['a test is gone'] }),
      // A host is lost as it lands.
      land({ input: { key, lease } }) {
        if (lease && key.taskId === 'T1' && losses++ === 0)
          throw ApplicationFailure.nonRetryable('Gone', LEASE_LOST);
      },
      checkCandidate: ({ input: { key } }) =>
        key.taskId === 'T2' && key.number < 4 ? failedCheck() : undefined,
      // The built-in agent makes the diagnosis.
      diagnose: () =>
        moves.length > 0
          ? { conversation: { runId: null, folder: 'f', id: 'c' }, name: 'diagnosis' }
          : { outcome: { kind: 'diagnosed', diagnosis }, usage: NO_USAGE },
      ...Object.fromEntries(
        ['readConversation', 'callModel', 'compact', 'useTool'].map((name) => [
          name,
          () => ({ move: moves.shift(), entries: 1 }),
        ]),
      ),
    },
    {
      pipeline,
      diagnoses: true,
      hooks: ['task_done', 'stop'],
      notifies: true,
      startedAt: Date.now(),
      limits: { timeMs: 86_400_000, parallel },
    },
    hosts,
  );
  await until(() => world.state?.backoffs.length);
  await handle.signal('resume');
  await until(() => world.state?.stopReason);
  await handle.signal('requeue', { taskId: 'T2' });
  expect(await handle.result()).toMatchObject({ reason: 'done' });

  const roots = [handle];
  if (hosts) {
    const taskQueue = handle.workflowId;
    roots.push(
      await client.workflow.start('submission', {
        workflowId: `${taskQueue}:s`,
        taskQueue,
        args: [{ sealed: '' }],
      }),
    );
    await roots[1].result();
  }
  return (await Promise.all(roots.map(({ workflowId }) => historiesFrom(client, { workflowId })))).flat();
}

async function runWithCandidates() {
  const { handle, client } = await startLoop(
    ['T1'],
    { build: ({ input }) => buildOf(`t${input.slot}`) },
    { candidates: { count: 2, lastAttemptOnly: false } },
  );
  expect(await handle.result()).toMatchObject({ reason: 'done' });
  return historiesFrom(client, { workflowId: handle.workflowId });
}

async function historiesFrom(client, { workflowId, runId }) {
  const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
  const children = history.events.flatMap(
    (event) => event.childWorkflowExecutionStartedEventAttributes?.workflowExecution ?? [],
  );
  const own = {
    id: workflowId,
    history: JSON.parse(historyToJSON(history).replace(/"\d+@[^"]*"/g, '"worker"')),
  };
  return [own, ...(await Promise.all(children.map((child) => historiesFrom(client, child)))).flat()];
}

async function pollingHistories() {
  const pull = await startPolling('pullRequest', PULL_STEPS);
  const backlog = await startPolling(
    'backlog',
    ['work', 'follow', 'unfollow'].map((kind) => [{ kind, number: 1 }]),
  );
  await until(() => backlog.world.polls > 3);
  await backlog.handle.signal('stop');
  const histories = [pull, backlog].map(({ client, handle }) =>
    handle.result().then(() => historiesFrom(client, handle)),
  );
  return (await Promise.all(histories)).flat();
}

const PIPELINE = {
  id: 'p',
  job: 'pipeline',
  phase: 'open',
  log: [],
  fixRoundsLeft: 1,
  refillsLeft: 1,
  force: false,
  approved: null,
  unfinished: null,
  review: null,
  publication: null,
  route: routeOf('pipeline', {
    generates: true,
    research: true,
    analyze: true,
    autonomous: true,
    approvePush: false,
  }),
};

test('a run of this code replays, and one with another activity in it does not', async () => {
  const recorded = [
    ...(await eventfulRun()),
    ...(await eventfulRun(PIPELINE, 2, true)),
    ...(await pollingHistories()),
    ...(await runWithCandidates()),
  ];
  for (const { history, id } of recorded) await replay(history, id);
  const [{ history, id }] = recorded;
  await expect(
    replay(JSON.parse(JSON.stringify(history).replace('"tryProject"', '"other"')), id),
  ).rejects.toThrow(/determinism/i);

  if (!process.env.RECORD_HISTORIES) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(
    join(FOLDER, `${readdirSync(FOLDER).length + 1}.json.gz`),
    gzipSync(JSON.stringify(recorded)),
  );
});

test('the recorded histories of every workflow replay', async () => {
  const recorded = readdirSync(FOLDER).flatMap((file) =>
    JSON.parse(gunzipSync(readFileSync(join(FOLDER, file))).toString()),
  );
  for (const { history, id } of recorded) await replay(history, id);

  const types = recorded.map(
    ({ history }) => history.events[0].workflowExecutionStartedEventAttributes.workflowType.name,
  );
  const exported = readFileSync(join(import.meta.dirname, '../../workflows/index.ts'), 'utf8').match(
    /(?<=\{ )\w+/g,
  );
  expect([...new Set(types)].sort()).toEqual(exported.sort());
});
