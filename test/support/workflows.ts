import { randomUUID } from 'node:crypto';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { awaitChild, terminateChild } from '../../activities/child-workflows.ts';
import { NO_STATS, tasksOf } from '../../domain/attempt/attempt.ts';
import { arrange } from '../../domain/merge-queue/queue.ts';
import { buildGraph } from '../../domain/plan/graph.ts';
import { newTask } from '../../domain/plan/task.ts';
import { leaseQueue, SHARED_PREFIX } from '../../domain/remote/lease.ts';
import { ANY_LOCAL_RUN } from '../../domain/reporting/advice.ts';
import { toRunEvent } from '../../domain/reporting/text/event.ts';
import { NO_USAGE } from '../../domain/run/spending/usage.ts';
import { scheduleSnapshot } from '../../domain/scheduling/schedule-snapshot.ts';
import { DYNAMIC_CONFIG } from '../../worker/engine/server.ts';
import { WORKER_TUNING } from '../../worker/local/worker.ts';
import { packageFile } from '../../workspace/files.ts';
import { temporalBinary } from './sandbox.js';
import { stateOf } from './state.ts';

export const WORKFLOW_BUNDLE = { codePath: packageFile('dist/workflows.cjs') };

/** The gates' result for a tree that they do not object to, unless told otherwise. */
export const inspectionOf = (tree, findings = {}) => ({
  tree,
  failure: null,
  concerns: [],
  baselines: [],
  changesCheckSettings: false,
  strayFiles: [],
  stubs: [],
  onlyChanges: null,
  ...findings,
});

const candidateOf = (tree, changed = true) => ({ commit: tree, tree, changed, fromCheckout: false });

/** The result of a builder that leaves this tree. */
export const buildOf = (tree, { changed = true, ...more } = {}) => ({
  outcome: { kind: 'finished' },
  usage: NO_USAGE,
  stats: NO_STATS,
  blocker: null,
  question: null,
  claimsDone: false,
  unfinished: null,
  touched: changed,
  work: { candidate: candidateOf(tree, changed) },
  ...more,
});

export const failedCheck = (signature = 'red') => ({
  kind: 'refused',
  failure: { code: 'check', detail: 'red', signature },
});

/** The result of checks that pass. They prove the tasks, unless the gates have concerns or `more` has reasons. */
export const passedChecks = ({ input, inspection }, more = {}) => ({
  kind: 'passed',
  inspection,
  taskIds: tasksOf(input).map(({ id }) => id),
  failedTasks: [],
  flaky: false,
  projectGreen: true,
  tested: true,
  reasons: inspection.concerns.map((detail) => ({ code: 'gate', detail })),
  ...more,
});

/** Activities that keep a plan in memory and record every call about a task. Any of them can be replaced. */
function fakeWorld(ids, replaced) {
  const tasks = ids.map((one) =>
    newTask({ id: one, title: `Do ${one.id ?? one}`, line: 1, ...(one.id && one) }),
  );
  const world = { tasks, calls: [], events: [], state: undefined, head: 'c0' };
  const setStatus = (taskId, status) =>
    Object.assign(tasks.find(({ id }) => id === taskId) ?? {}, { status });
  const usual = {
    syncPlan(request) {
      for (const { taskId, status, reopen } of request.edits) setStatus(taskId, reopen ? 'todo' : status);
      return { ...usual.readSchedule(request), undelivered: null, unedited: [] };
    },
    readSchedule: (request) => ({
      head: world.head,
      schedule: scheduleSnapshot(buildGraph(tasks), request, () => 'same'),
    }),
    arrangeQueue: async ({ queue, head }) => ({
      entries: await arrange(queue, head, {
        sameCode: (a, b) => a === b,
        merge: ({ tree }, onto) => ({ onto, tree, commit: `${onto}+${tree}`, conflicts: [] }),
      }),
    }),
    inspectCandidate: ({ input }) => inspectionOf(input.candidate.tree),
    inspectPlacement: ({ tree }) => inspectionOf(tree),
    tryProject: () => ({ passed: true }),
    checkProject: () => ({ passed: true }),
    checkDoneTasks: () => ({ failing: null }),
    build: () => buildOf('t', { usage: { ...NO_USAGE, inputTokens: 10 } }),
    awaitChild,
    terminateChild,
    timeAsleep: () => ({ ms: 0 }),
    checkCandidate: (request) =>
      request.inspection.failure
        ? { kind: 'refused', failure: request.inspection.failure }
        : passedChecks(request),
    checkCandidateOnce: async (request) =>
      (await replaced.checkCandidate?.(request, world)) ?? usual.checkCandidate(request),
    land({ input }) {
      setStatus(input.key.taskId, 'done');
      world.head = `c${input.key.sequence}`;
      return { kind: 'landed', commit: world.head };
    },
    keepWork: () => ({ usage: { ...NO_USAGE, inputTokens: 10 } }),
    restoreCandidate: () => ({ candidate: candidateOf('t'), found: true, conflicted: false }),
    review: () => ({ outcome: { kind: 'approved' }, usage: NO_USAGE }),
    pickCandidate: () => ({ number: 2, usage: NO_USAGE }),

    diagnose: () => ({ outcome: { kind: 'failed', reason: 'no idea' }, usage: NO_USAGE }),
    runHook: ({ runId }) => ({ runId }),
    notify: ({ runId }) => ({ runId }),
    inspectBranch: () => ({
      head: world.head,
      base: 'c0',
      planned: false,
      hasPrd: true,
      reviewers: ['security', 'go'],
    }),
    ask: () => ({ outcome: { kind: 'answered', count: 1 }, usage: NO_USAGE }),
    showPlan: () => ({ file: 'plan' }),
    adoptPlan: () => ({ problem: null }),
    addTasks: () => ({ added: 1 }),
    collectFindings: () => ({ p1: world.state.pipeline.fixRoundsLeft, findings: 1 }),
    publishBranch: () => ({
      publication: {
        code: 'pushed',
        branch: 'b',
        target: 'main',
        remote: 'origin',
        detail: '',
        urls: [],
        draft: false,
      },
    }),
    endDiagnosis: () => ({ usage: NO_USAGE }),
    openRun: () => ({ kind: 'started' }),
    acquireLease: () => ({ id: 'lease', queue: world.queue, slot: 1 }),
    releaseLease: ({ runId }) => ({ runId }),
    revokeAttempt: () => ({ commit: null, usage: NO_USAGE }),
    publishState({ runId, state, events }) {
      world.state = state;
      world.events.push(...events.map((event) => toRunEvent(event, ANY_LOCAL_RUN)));
      return { runId };
    },
  };
  const noted = (name) => async (request) => {
    if (request.input) world.calls.push(`${name} ${request.input.key.taskId}`);
    return {
      callId: request.callId,
      ...((await replaced[name]?.(request, world)) ?? (await usual[name](request))),
    };
  };
  return {
    world,
    activities: Object.fromEntries(Object.keys({ ...usual, ...replaced }).map((name) => [name, noted(name)])),
  };
}

let environment: TestWorkflowEnvironment;

/** Runs a worker on the server of `workflowBench` until the test ends. Returns a client. */
export async function serveQueue(taskQueue, activities) {
  const worker = await Worker.create({
    ...WORKER_TUNING,
    maxHeartbeatThrottleInterval: 100,
    connection: environment.nativeConnection,
    taskQueue,
    workflowBundle: WORKFLOW_BUNDLE,
    activities,
  });
  const running = worker.run();
  onTestFinished(() => {
    worker.shutdown();
    return running;
  });
  return environment.client;
}

/** The shipped workflows on a real server, with fake activities. */
export function workflowBench() {
  beforeAll(async () => {
    Runtime.install({ logger: new DefaultLogger('ERROR') });
    const extraArgs = [
      '--log-level',
      'never',
      ...DYNAMIC_CONFIG.flatMap((setting) => ['--dynamic-config-value', setting]),
    ];
    const executable = { type: 'existing-path', path: temporalBinary() } as const;
    environment = await TestWorkflowEnvironment.createLocal({
      server: { executable, extraArgs, startupTimeout: '60s' },
    });
  });
  afterAll(() => environment.teardown());

  /** With `hosts`, the workflows take themselves to be on a team's workers. */
  return async function startLoop(ids, replaced = {}, state = {}, hosts = false, input = {}) {
    const { world, activities } = fakeWorld(ids, replaced);
    const taskQueue = (hosts ? SHARED_PREFIX : '') + randomUUID();
    Object.assign(world, { queue: taskQueue });
    const client = await serveQueue(taskQueue, activities);
    if (hosts) await serveQueue(leaseQueue(taskQueue), activities);
    const args = [{ state: stateOf(state), revision: 0, project: null, ...input }];
    return {
      world,
      client,
      handle: await client.workflow.start(state.pipeline ? 'pipeline' : 'loop', {
        workflowId: taskQueue,
        taskQueue,
        args,
      }),
    };
  };
}
