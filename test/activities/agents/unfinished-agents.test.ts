import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { NO_SINK } from '../../../activities/agents/transcripts/files.ts';
import { TranscriptFollower } from '../../../activities/agents/transcripts/follower.ts';
import { waitAfterAnswer } from '../../../domain/agent/unfinished.ts';

/** Follows a transcript of these lines. An `exitCode` of null means that the CLI is running, or was killed. */
function follow(name, lines, exitCode: number | null = 0) {
  const folder = mkdtempSync(join(tmpdir(), 'transcript-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'log'), lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  const follower = new TranscriptFollower(join(folder, 'log'), PROVIDERS[name].reader(), NO_SINK);
  follower.close(exitCode);
  return follower;
}

const MID_TOOL = 'the agent stopped in the middle of a tool call';
const CUT = "the agent's reply was cut off at the model's output limit";

const usage = { input_tokens: 100, output_tokens: 10 };
const message = (id, block, more = {}) => ({
  type: 'assistant',
  message: { id, usage, content: [block] },
  ...more,
});
const says = (text, more = {}) => message(text, { type: 'text', text }, more);
const calls = message('call', { type: 'tool_use', name: 'Bash' });
const result = (text, more = {}) => ({
  type: 'result',
  result: text,
  stop_reason: 'end_turn',
  usage,
  ...more,
});
const system = (subtype, more = {}) => ({ type: 'system', subtype, task_id: 'b1', ...more });
const started = (more = {}) =>
  system('task_started', { task_type: 'local_bash', description: 'serve', ...more });
const ended = (status) => system('task_notification', { status });
const SERVER = { kind: 'command', description: 'serve' };

const acpCall = { sessionUpdate: 'tool_call', toolCallId: '1', status: 'in_progress' };
const acpStop = (stopReason) => ({ sessionUpdate: '_stop', stopReason });
const copilotSays = (...toolRequests) => ({ type: 'assistant.message', data: { toolRequests } });
const GEMINI_SUCCESS = { type: 'result', status: 'success' };

test.each([
  ['claude', [result('', { stop_reason: 'tool_use' })], MID_TOOL],
  ['claude', [calls, result('', { stop_reason: null })], MID_TOOL],
  ['claude', [result('Half', { stop_reason: 'max_tokens' })], CUT],
  [
    'claude',
    [
      says('API Error', { error: 'max_output_tokens' }),
      result('API Error', { is_error: true, terminal_reason: 'api_error' }),
    ],
    CUT,
  ],
  [
    'claude',
    [
      result('', {
        is_error: true,
        subtype: 'error_max_turns',
        errors: ['Reached maximum number of turns (30)'],
      }),
    ],
    'the agent hit its limit of 30 turns',
  ],
  [
    'codex',
    [
      {
        type: 'turn.failed',
        error: {
          message:
            'stream disconnected before completion: Incomplete response returned, reason: max_output_tokens',
        },
      },
    ],
    CUT,
  ],
  ['gemini', [{ type: 'tool_use' }, GEMINI_SUCCESS], MID_TOOL],
  ['gemini', [{ type: 'result', error: { type: 'FatalTurnLimitedError' } }], 'the agent hit its turn limit'],
  [
    'gemini',
    [{ type: 'error', message: 'Loop detected, stopping execution' }, GEMINI_SUCCESS],
    'gemini stopped the agent for repeating itself',
  ],
  ['opencode', [{ type: 'step_finish', part: { reason: 'tool-calls' } }], MID_TOOL],
  ['opencode', [{ type: 'step_finish', part: { reason: 'length' } }], CUT],
  ['copilot', [copilotSays({}), { type: 'result', exitCode: 0 }], MID_TOOL],
  ['acp', [acpCall, acpStop('end_turn')], MID_TOOL],
  ['acp', [acpStop('max_tokens')], CUT],
  ['acp', [acpStop('max_turn_requests')], 'the agent hit its turn limit'],
])('%s has not finished after %j', (name, lines, reason) => {
  expect(follow(name, lines).result.outcome).toEqual({ kind: 'failed', reason });
});

test.each([
  ['claude', [calls, { type: 'user' }, result('')]],
  ['claude', [calls, result('{}', { stop_reason: 'tool_use', structured_output: {} })]],
  ['claude', [started(), ended('stopped'), says('I stopped the server.'), result('Done.')]],
  ['claude', [started({ is_backgrounded: false }), result('Done.')]],
  ['claude', [started(), result('Early.'), ended('completed')]],
  ['gemini', [{ type: 'tool_use' }, { type: 'tool_result' }, GEMINI_SUCCESS]],
  ['copilot', [copilotSays({}), copilotSays(), { type: 'result', exitCode: 0 }]],
  [
    'acp',
    [acpCall, { ...acpCall, sessionUpdate: 'tool_call_update', status: 'failed' }, acpStop('end_turn')],
  ],
  [
    'acp',
    [acpCall, { sessionUpdate: 'agent_message_chunk', content: { text: 'Done.' } }, acpStop('end_turn')],
  ],
])('%s has finished after %j', (name, lines) => {
  const { outcome, openTasks = [] } = follow(name, lines).result;

  expect([outcome, openTasks]).toEqual([{ kind: 'finished' }, []]);
});

test.each([
  ['claude', [started(), result('Early.')], null],
  [
    'claude',
    [
      started({ is_backgrounded: false }),
      system('task_updated', { patch: { is_backgrounded: true } }),
      result('Early.'),
    ],
    null,
  ],
  ['claude', [started(), result('Early.'), ended('stopped')], 0],
  ['claude', [started(), says('Early.'), ended('stopped'), result('Early.')], 0],
  ['claude', [started(), result('Early.'), ended('failed')], null],
  [
    'codex',
    [
      { type: 'item.started', item: { type: 'command_execution', command: 'serve' } },
      { type: 'turn.completed', usage },
    ],
    0,
  ],
])('%s has left a background task open after %j', (name, lines, exitCode) => {
  expect(follow(name, lines, exitCode).result.openTasks).toMatchObject([SERVER]);
});

test('claude gets time to think when it is prompted again after a result', () => {
  const resumed = (...lines) => follow('claude', lines, null).resumed;

  expect(resumed(started(), result('Early.'), ended('completed'))).toBe(true);
  expect(resumed(result('Early.'), system('init'))).toBe(true);
  expect(resumed(result('Early.'), system('init'), result('Late.'))).toBe(false);
});

test("claude's last result is its answer, and each token and dollar counts once", () => {
  const session = (totals) => [
    says('Early.'),
    result('Early.', { total_cost_usd: 1, modelUsage: totals(100) }),
    says('Late.'),
    result('Late.', { total_cost_usd: 2, modelUsage: totals(500) }),
  ];
  const withTotals = follow(
    'claude',
    session((inputTokens) => ({ sonnet: { inputTokens, outputTokens: 50 } })),
  );

  expect([withTotals.result.answer, withTotals.usage]).toEqual([
    'Late.',
    { inputTokens: 500, outputTokens: 50, costUsd: 2 },
  ]);
  expect(
    follow(
      'claude',
      session(() => undefined),
    ).usage,
  ).toEqual({ inputTokens: 200, outputTokens: 20, costUsd: 2 });
});

test('a background command is waited for briefly, and a subagent until the idle limit', () => {
  const limits = { afterResult: 10_000, idle: 1_200_000 };
  const waits = [[], [SERVER], [SERVER, { kind: 'agent' }]].map((tasks) => waitAfterAnswer(tasks, limits));

  expect(waits).toEqual([10_000, 120_000, 1_200_000]);
  expect(waitAfterAnswer([SERVER], { ...limits, idle: 5000 })).toBe(5000);
  expect(waitAfterAnswer([SERVER], { ...limits, afterResult: 300_000 })).toBe(300_000);
});
