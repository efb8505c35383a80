import { expect, test } from 'vitest';
import { PROVIDER_FIXES } from '../../../../domain/agent/provider.ts';
import { failure } from '../../../../domain/attempt/failure.ts';
import { publicationSchema, publishObstacleSchema } from '../../../../domain/pipeline/schema.ts';
import { SHARED_PREFIX } from '../../../../domain/remote/lease.ts';
import { describeStop, stopMessage } from '../../../../domain/reporting/text/stop.ts';
import { stopReasonSchema } from '../../../../domain/run/schema.ts';

const LOCAL = { workflowId: 'ralph-shop', branch: 'ralph/main', options: { cwd: '' } };
const TEAM = { ...LOCAL, workflowId: `${SHARED_PREFIX}shop` };
const SIDE_JOB = { ...LOCAL, options: { cwd: '', job: { kind: 'review' } } };

const NAMES = { branch: 'ralph/main', target: 'main', remote: 'origin', detail: 'It failed.' };
const publicationOf = (code) => ({ ...NAMES, code, urls: ['https://example.com/pull/1'], draft: false });

/** A value for every field of any stop reason. Parsing keeps only the fields of the given code. */
const FIELDS = {
  reason: 'error',
  done: 2,
  skipped: 1,
  findings: 3,
  taskIds: ['T1'],
  blocked: 1,
  waiting: 1,
  action: null,
  limit: 5,
  failure: failure('check', 'the check failed'),
  detail: 'It failed.',
  fix: 'key',
  forMs: 60_000,
  tasksLeft: 1,
  amount: 5,
  file: 'tasks.json',
  tries: 3,
  pipelineId: 'id',
  review: { commit: 'head', p1: 1, findings: 1, failed: [] },
  obstacle: { ...NAMES, code: 'no_token' },
  root: '/shop',
  log: null,
  message: 'Stored message.',
  next: 'Stored advice.',
};
const OVERRIDES = {
  repair_done: { pushed: 'abc1234def' },
  budget_spent: { limit: 'costUsd' },
  error: { advice: null },
};
const stopOf = (code, fields) => stopReasonSchema.parse({ ...FIELDS, ...OVERRIDES[code], code, ...fields });

const STOPS = [
  ...stopReasonSchema.options.flatMap(({ shape }) => [...shape.code.values].map((code) => stopOf(code))),
  ...PROVIDER_FIXES.map((fix) => stopOf('provider_unusable', { fix })),
  ...publishObstacleSchema.shape.code.options.map((code) =>
    stopOf('publish_blocked', { obstacle: { ...NAMES, code } }),
  ),
  ...publicationSchema.shape.code.options.map((code) =>
    stopOf('pipeline_done', { publication: publicationOf(code) }),
  ),
];

test.each(STOPS)(
  '$code has a message and a next step, and only the next step depends on the kind of run',
  (stop) => {
    for (const context of [LOCAL, TEAM, SIDE_JOB]) {
      const { message, next } = describeStop(stop, context);

      expect(message).toBe(stopMessage(stop));
      expect(message).toMatch(/\w+ \w+/);
      expect(next).toMatch(/^[A-Z].+\.$/);
      expect(`${message} ${next}`).not.toMatch(/undefined|null|NaN|\[object/);
    }
  },
);

test.each([
  [stopOf('plan_done'), '`git log`', '`git fetch && git log origin/ralph/main`'],
  [stopOf('iteration_limit'), '`ralph run --all`', '`ralph run --all --remote`'],
  [stopOf('provider_unusable'), 'run `ralph resume` from that shell', 'on the workers, restart them'],
  [
    stopOf('pipeline_done', { publication: publicationOf('pushed') }),
    '`git merge ralph/main --no-overwrite-ignore`',
    '`git fetch && git merge origin/ralph/main --no-overwrite-ignore`',
  ],
])(
  "after $code, a local run and a team's run each get a command that works for them",
  (stop, local, team) => {
    expect(describeStop(stop, LOCAL).next).toContain(local);
    expect(describeStop(stop, TEAM).next).toContain(team);
  },
);

test.each([
  'provider_unusable',
  'provider_busy',
  'publish_blocked',
  'error',
  'budget_spent',
  'stop_requested',
  'workflow_lost',
  'processes_gone',
  'checkout_moved',
])('after %s, a side job is run again, because `ralph resume` would act on the main run', (code) => {
  const { next } = describeStop(stopOf(code), SIDE_JOB);

  expect(next).toContain('this command again');
  expect(next).not.toContain('ralph resume');
  expect(describeStop(stopOf(code), LOCAL).next).toContain('ralph resume');
});

test('a stop after publishing says first what was published, and keeps its own next step', () => {
  const stop = stopOf('tasks_set_aside');

  expect(describeStop({ ...stop, publication: publicationOf('pushed') }, LOCAL)).toMatchObject({
    message:
      'Pushed ralph/main to origin. No task can run: T1 set aside, 1 marked as blocked in the plan, 1 waiting on them.',
    next: describeStop(stop, LOCAL).next,
  });
});

test.each([
  ['Start that server. Then run `ralph run`.', LOCAL, 'Start that server. Then run `ralph resume`.'],
  ['Restore it, then run `ralph run` again.', TEAM, 'Restore it, then run `ralph resume`.'],
  ['Unlock your key. Then run `ralph run`.', SIDE_JOB, 'Unlock your key. Then run this command again.'],
  [
    'Install it. Then run `ralph run`. To use another check, pass --verify.',
    LOCAL,
    'Install it. Then run `ralph resume`. To use another check, pass --verify. To use that option, add it to the command that started this run.',
  ],
])("after an error, the advice keeps the run's options: %s", (advice, context, next) => {
  expect(describeStop(stopOf('error', { advice }), context).next).toBe(next);
});

test('the advice to run the rest mentions the options that a new run would not have', () => {
  const next = (options) => describeStop(stopOf('iteration_limit'), { ...LOCAL, options }).next;

  expect(next({ cwd: '', plan: 'PLAN.md', iterations: 2 })).toBe('Run the rest with `ralph run --all`.');
  expect(next({ cwd: '', agentCommand: 'agent' })).toBe(
    "Run the rest with `ralph run --all` and this run's other options.",
  );
});
