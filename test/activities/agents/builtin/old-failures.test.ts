// What failed before a request does not keep the built-in agent from finishing it.
import { appendFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { workspace } from '../../../support/tools.ts';

const TESTS = `const { test } = require('node:test');
const { existsSync } = require('node:fs');
test('the old one', () => { throw new Error('no'); });
test('the good one', () => { if (existsSync('bad')) throw new Error('no'); });
`;

function project(check, request = 'Add a note', more = {}) {
  const tools = workspace({ 'a.test.js': TESTS }, { checks: [check], excusesOldFailures: true, ...more });
  const { conversation, call } = tools;
  conversation.add({ type: 'request', text: request });
  return {
    ...tools,
    write: (path) => call('write_file', { path, content: 'x' }),
    done: (input = {}) => call('declare_done', { summary: 'Yes', ...input }),
    baselineRuns: () => conversation.transcript.entries.filter(({ type }) => type === 'notice').length,
  };
}

test('an old failure is reported, and a new one blocks, whatever the model says', async () => {
  const { call, write, done, lastResult } = project('node --test');
  await write('bad');
  expect(await done({ unrelated_failures: true })).toMatch(
    /^ERROR Not done: .*1 test already failed .*the old one. New failures: .*the good one/,
  );
  await call('run_command', { command: 'mv bad note' });
  expect(await done()).toBe('Yes');
  expect(lastResult().notice).toMatch(/^The checks still fail. 1 test already failed .*the old one\.$/);
});

test.each(['Fix the failing tests', 'make the test suite pass', 'Look at "the old one"'])(
  'for the request %j, the model must say that the old failures are unrelated',
  async (request) => {
    const { write, done } = project('node --test', request);
    await write('note');
    expect(await done()).toMatch(/^ERROR Not done: .*If the request is to fix that, fix it/);
    expect(await done({ unrelated_failures: 'true' })).toBe('Yes');
  },
);

test('a check that names no tests is compared by its output', async () => {
  const { call, done } = project('date +%T; cat errors; false');
  await call('run_command', { command: 'touch note' });
  expect([await done(), await done({ unrelated_failures: true })]).toEqual([
    expect.stringMatching(/^ERROR/),
    'Yes',
  ]);
  await call('run_command', { command: 'echo another > errors' });
  expect(await done({ unrelated_failures: true })).toMatch(/^ERROR Not done: the checks fail. Fix them/);
});

test('the checks run before a change only if their result is not known', async () => {
  const { call, write, done, conversation, path, baselineRuns } = project('true');
  const nextRequest = async () => {
    await done();
    conversation.end({ kind: 'done' });
    conversation.add({ type: 'request', text: 'More' });
  };
  await call('run_command', { command: 'ls | wc -l' });
  await call('run_test');
  await write('one');
  await nextRequest();
  await write('two');
  await nextRequest();
  expect(baselineRuns()).toBe(0);
  appendFileSync(path('two'), 'by the user');
  await write('three');
  await write('four');
  expect(baselineRuns()).toBe(1);
});

test('what an interrupted request broke is not old when the session goes on', async () => {
  const { write, done, conversation } = project('node --test');
  await write('bad');
  conversation.end({ kind: 'stopped' });
  conversation.add({ type: 'request', text: 'Go on' });
  await write('note');
  expect(await done()).toMatch(/^ERROR .*New failures: .*the good one/);
});
