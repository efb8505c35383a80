import { expect, test } from 'vitest';
import { attemptName } from '../../editor/commands/attempt-name.ts';
import { runSections } from '../../editor/views/html.ts';
import { pullRows, settingRows, taskRows } from '../../editor/views/rows.ts';
import { runSummary, statusBarText } from '../../editor/views/run-summary.ts';
import { ended, PIPELINE, statusWith } from './status.ts';

const agent = (taskId, call, more = {}) => ({ taskId, role: 'build', verifying: false, call, ...more });
const building = (model) => ({ role: 'build', provider: 'claude', model });
const factsOf = (overview) => Object.fromEntries(runSummary(overview, 65_000).facts);

test('the Run view has the models that are running, the iteration, the time and the cost', () => {
  const status = statusWith({
    state: 'running',
    runId: 'run',
    usage: { inputTokens: 1, outputTokens: 1, costUsd: 0.5 },
    budget: { costUsd: 2, tokens: null, timeMs: null },
    agents: [
      agent('T1', building('opus')),
      agent('T1', building('opus')),
      agent('T2', { role: 'review', provider: 'codex', model: null }, { verifying: true }),
    ],
  });
  const overview = { status, clock: { spentMs: 0, since: 60_000 }, iterations: { spent: 1, most: 9 } };

  expect(factsOf(overview)).toEqual({
    'Working on': 'T1 (2 candidates), T2 (verifying)',
    Model: 'opus (claude), default model (codex, review)',
    Tasks: '0 of 1 done',
    Iteration: '3 of 9',
    Elapsed: '5s',
    Cost: '$0.50',
    Budget: '$2.00',
  });
  expect(statusBarText(overview, 65_000)).toBe('$(sync~spin) ralph: running · iteration 3 of 9 · 5s');
});

test("a pipeline's planner is named while it runs", () => {
  const calls = [{ role: 'plan', provider: 'claude', model: 'opus' }];
  const status = statusWith({ state: 'running', pipeline: { ...PIPELINE, calls } });
  expect(factsOf({ status }).Model).toBe('opus (claude, plan)');
});

test('no model is named while only checks run, or after the run', () => {
  expect(factsOf({ status: statusWith({ agents: [agent('T1')] }) }).Model).toBe('none is running');
  expect(
    factsOf({ status: statusWith({ ...ended('done', 'done'), provider: 'claude' }) }).Model,
  ).toBeUndefined();
});

test.each([
  [{}, 'runLoop runIteration'],
  [{ tasks: [] }, 'addTask openPlan'],
  [{ state: 'running' }, 'pause stop stopNow'],
  [{ state: 'paused' }, 'resume stop stopNow'],
  [ended('interrupted', 'interrupted'), 'resume runLoop runIteration'],
  [ended('stopped', 'budget'), 'raiseBudget runLoop runIteration'],
  [{ ...PIPELINE, ...ended('needs_you', 'approval') }, 'approve reject openPlan stop'],
  [{ pipeline: { phase: 'approve-push' }, ...ended('needs_you', 'approval') }, 'approve stop'],
  [{ ...PIPELINE, ...ended('needs_you', 'held') }, 'openPipeline resume stop'],
  [
    { deadLetters: [{ taskId: 'T1', approvable: 'ref' }], ...ended('needs_you', 'set_aside') },
    'showSetAside requeue approveTask takeOver stop',
  ],
])('the buttons fit the state: %#', (more, buttons) => {
  expect(runSummary({ status: statusWith(more) }, 0).buttons.join(' ')).toBe(buttons);
});

test("an agent's text stays text in the Run view", () => {
  const status = statusWith({
    ...ended('failed', 'error', '<button value="reset">'),
    agents: [agent('<i>')],
  });

  expect(Object.values(runSections({ ...runSummary({ status }, 0), buttons: [] })).join()).not.toMatch(
    /<button|<i>/,
  );
});

test("a task's row has its proof and cost, its subtasks, and the commands that apply to it", () => {
  const status = statusWith({}, { T1: 'todo', T2: 'done' });
  Object.assign(status.tasks[1], {
    proof: 'tested',
    attempts: 2,
    costUsd: 1.5,
    ledger: [{ kind: 'diagnosis' }],
  });
  const [parent, ...others] = taskRows(status, [{ id: 'T2', parentId: 'T1' }]);

  expect([others, parent.commands]).toEqual([[], ['takeOver', 'taskDone', 'release', 'skip']]);
  expect(parent.children).toMatchObject([
    {
      description: 'tested, 2 attempts, $1.50',
      commands: [
        'openTaskPrompt',
        'openTaskTranscript',
        'diagnose',
        'openTaskDiff',
        'openTaskEvidence',
        'redo',
      ],
    },
  ]);
});

test("a task's files are those of its running, landed or last attempt", () => {
  const ledger = [
    { kind: 'attempt', name: 'last', outcome: 'refused' },
    { kind: 'attempt', name: 'other candidate', outcome: 'not_chosen' },
    { kind: 'diagnosis', name: 'diagnosis' },
  ];
  const task = { id: 'T1', commit: null, ledger };

  expect([
    attemptName(task, { agents: [agent('T1', undefined, { attempt: 'running' })] }),
    attemptName({ ...task, commit: 'abc' }, { agents: [] }),
    attemptName(task, { agents: [agent('T2', undefined, { attempt: 'running' })] }),
  ]).toEqual(['running', 'abc', 'last']);
});

test('a setting with a wrong value is marked, and a folder is offered only if there are several', () => {
  const rows = settingRows({ iterations: 'x', maxCost: '2' }, { iterations: 'Wrong.' }, 'app');

  expect(rows.filter(({ icon }) => icon)).toMatchObject([{ label: 'Iterations', tooltip: 'Wrong.' }]);
  expect(rows.find(({ id }) => id === 'maxCost').description).toBe('$2');
  expect([rows[0].label, settingRows({}, {})[0].label]).toEqual(['Folder', 'Plan']);
});

test("an issue's row opens its pull request, and only a web address is opened", () => {
  const usage = { inputTokens: 1, outputTokens: 1, costUsd: 3 };
  const issue = {
    number: 7,
    title: 'Greet',
    label: 'following',
    summary: '',
    usage,
    pull: { url: 'https://a/8' },
  };
  const [backlog, pull] = pullRows({
    backlog: { label: 'ralph', state: 'running', summary: '1 at work', issues: [issue] },
    pulls: [{ number: 8, title: 'Greet', url: 'command:x', stage: 'open', summary: 'CI runs.', usage }],
  });

  expect(backlog).toMatchObject({
    commands: ['stopBacklog'],
    children: [{ label: '#7 Greet', description: 'following, $3.00', click: { url: 'https://a/8' } }],
  });
  expect(pull).toMatchObject({ commands: ['unfollow'], operand: '8', click: undefined });
});
