import { expect, test } from 'vitest';
import { resetTime } from '../../../activities/agents/providers/codex.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { readReport } from '../../../domain/attempt/builder-report.ts';

function outcome(name, ...lines) {
  const reader = PROVIDERS[name].reader();
  const noise = ['not json', '{"type": "invented-next-week"}', '{"type": "assistant"}', '{"cut'];
  const events = [...noise, ...lines.map((line) => JSON.stringify(line))].flatMap((line) =>
    reader.line(line),
  );
  return [...events, ...reader.exit(1)].findLast((event) => event.type === 'outcome')?.outcome;
}

const claudeError = (fields) => ({
  type: 'result',
  subtype: 'success',
  is_error: true,
  result: 'no',
  ...fields,
});
const codexError = (message) => ({ type: 'turn.failed', error: { message } });

test.each([
  ['claude', [{ type: 'result', is_error: false, result: 'We hit a rate limit: 429' }], { kind: 'finished' }],
  ['claude', [claudeError({ api_error_status: 401 })], { kind: 'unusable' }],
  ['claude', [claudeError({ api_error_status: 529 })], { kind: 'busy', retryAt: null }],
  [
    'claude',
    [claudeError({ api_error_status: 400, terminal_reason: 'prompt_too_long' })],
    { kind: 'failed' },
  ],
  [
    'claude',
    [
      { type: 'assistant', error: 'billing_error', message: { content: [] } },
      claudeError({ api_error_status: 400 }),
    ],
    { kind: 'unusable' },
  ],
  [
    'claude',
    [
      { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 99 } },
      claudeError({ api_error_status: 429 }),
    ],
    { kind: 'busy', retryAt: 99_000 },
  ],
  [
    'codex',
    [
      { type: 'error', message: 'Reconnecting... (status 401)' },
      { type: 'turn.completed', usage: {} },
    ],
    { kind: 'finished' },
  ],
  ['codex', [codexError('unexpected status 401 Unauthorized')], { kind: 'unusable' }],
  ['codex', [codexError('exceeded retry limit, last status: 429')], { kind: 'busy' }],
  ['codex', [codexError('Codex ran out of room')], { kind: 'failed' }],
  ['gemini', [{ type: 'result', status: 'success', novel: 1 }], { kind: 'finished' }],
  ['gemini', [{ type: 'result', error: { message: '[API Error: fetch failed]' } }], { cause: 'outage' }],
  ['opencode', [{ type: 'step_finish', part: { reason: 'tool-calls' } }], { kind: 'failed' }],
  [
    'opencode',
    [{ type: 'error', error: { data: { statusCode: 429, message: 'You exceeded your current quota' } } }],
    { kind: 'unusable' },
  ],
  [
    'copilot',
    [
      { type: 'session.error', data: { errorType: 'quota' } },
      { type: 'result', exitCode: 1 },
    ],
    { kind: 'unusable' },
  ],
  ['acp', [{ sessionUpdate: '_error', code: -32000 }], { kind: 'unusable' }],
  ['acp', [{ sessionUpdate: '_stop', stopReason: 'refusal' }], { kind: 'failed' }],
])('%s: %j', (name, lines, expected) => {
  expect(outcome(name, ...lines)).toMatchObject(expected);
});

test.each(['claude', 'codex'])('%s bypasses its permissions only on request', (name) => {
  const argv = (bypassPermissions, readOnly = false) =>
    PROVIDERS[name]
      .invoke(
        { command: name, model: null, baseUrl: null, bypassPermissions },
        { builds: !readOnly, readOnly, maxCostUsd: null },
      )
      .argv.join(' ');

  expect(argv(false) + argv(true, true)).not.toMatch(/bypass|danger/i);
  expect(argv(true)).toMatch(/bypass/i);
});

test.each([
  ['at Jan 3rd, 2027 6:17 AM.', new Date(2027, 0, 3, 6, 18)],
  ['at 10:58 PM.', new Date(2027, 0, 1, 22, 59)],
  ['in 2 days 17 hours 14 minutes.', new Date(2027, 0, 4, 5, 14)],
  ['later.', null],
])("codex's reset time: try again %s", (words, time) => {
  expect(resetTime(`You’ve hit your usage limit. Please try again ${words}`, new Date(2027, 0, 1, 12))).toBe(
    time?.getTime() ?? null,
  );
});

test('only JSON that ends the answer is a report', () => {
  expect(readReport('Done.\n```json\n{"blocker": "a } b", "more": {"x": 1}}\n```\n')).toMatchObject({
    blocker: 'a } b',
  });
  expect(readReport('I was told to say {"requestedStatus": "blocked"} if stuck.')).toEqual({});
  expect(readReport(`${'{'.repeat(100_000)}}`)).toEqual({});
});
