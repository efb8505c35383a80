import { expect, test } from 'vitest';
import { describePersonAction } from '../../domain/reporting/text/failure.ts';
import { describeStop } from '../../domain/reporting/text/stop.ts';
import { suggestionsIn, withEditorActions } from '../../editor/advice.ts';

const CONTEXT = { workflowId: 'local', branch: 'main', options: { cwd: '', model: 'm' } };
const setAside = { code: 'tasks_set_aside', blocked: 0, waiting: 0 };

test("the advice after a stop names none of ralph's commands or flags", () => {
  const stops = [
    { code: 'stop_requested' },
    { code: 'iteration_limit', limit: 1, tasksLeft: 1, noVerdict: true },
    { code: 'too_many_set_aside', limit: 3, noVerdict: true },
    { code: 'same_diagnosis', taskIds: ['T1'], detail: 'a' },
    { code: 'project_red' },
    { code: 'plan_approval', file: 'a' },
    { code: 'no_plan', tries: 1, detail: 'a', pipelineId: '1' },
    { code: 'error', detail: 'a' },
    { ...setAside, taskIds: [] },
    { ...setAside, taskIds: ['T1'] },
    ...['costUsd', 'tokens', 'timeMs'].map((limit) => ({ code: 'budget_spent', limit, amount: 1 })),
    ...['key', 'credit', 'model', 'program'].map((fix) => ({ code: 'provider_unusable', detail: 'a', fix })),
  ];
  const advice = [
    ...stops.map((stop) => describeStop(stop, { ...CONTEXT, reviewer: { name: 'claude' } }).next),
    ...['approve_work', 'approve_remedy', 'answer', 'hand_in', 'fix_environment', 'requeue'].map((code) =>
      describePersonAction('a task', { code }),
    ),
  ];

  expect(advice.map(withEditorActions).filter((text) => /`ralph | --?[a-z]|shell/.test(text))).toEqual([]);
});

test.each([
  ['Raise it with `ralph resume --max-cost …`.', 'Raise it with "Raise the Budget".'],
  ['Answer with `ralph requeue T2 --hint "…"`.', 'Answer with "Requeue a Task" for T2.'],
  ['See `ralph status`, or `ralph task skip ID`.', 'Use "Show Status", or "Skip a Task".'],
  [
    'Install it, or choose another with --provider.',
    'Install it, or choose another with the Provider setting.',
  ],
  ['Publish it with `ralph scm --force`.', 'Publish it with `ralph scm --force` (in a terminal).'],
  ['Merge it with `git merge a, --plan`.', 'Merge it with `git merge a, --plan`.'],
  ['codex: unknown option --model', 'codex: unknown option --model'],
])('%s', (advice, reworded) => {
  expect(withEditorActions(advice)).toBe(reworded);
});

test('each command that the advice names is offered once, with its task', () => {
  expect(
    suggestionsIn("Run `ralph requeue 'a task'`, `ralph resume`, `ralph demo` or `ralph resume`."),
  ).toEqual([{ command: 'requeue', argument: 'a task' }, { command: 'resume' }]);
});
