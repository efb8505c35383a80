import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { failureOf } from '../../../activities/agents/builtin/model/failure.ts';
import { connect } from '../../../activities/agents/builtin/model/vendors.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { settingsSchema } from '../../../domain/config/settings.ts';
import { sensitiveIn } from '../../../domain/config/trust.ts';

beforeEach(() => vi.setSystemTime(0));
afterEach(() => vi.useRealTimers());

/** An outcome in a word: what to fix, why to wait and for how many seconds, or the kind. */
const summary = ({ kind, fix, cause, retryAt }) =>
  fix ?? (cause ?? kind) + (retryAt ? ` ${retryAt / 1000}` : '');

function outcome(name, lines, exitCode = 1) {
  const reader = PROVIDERS[name].reader();
  const events = [...lines.flatMap((line) => reader.line(JSON.stringify(line))), ...reader.exit(exitCode)];
  return summary(events.findLast(({ type }) => type === 'outcome').outcome);
}

const opencode = (name, data) => outcome('opencode', [{ type: 'error', error: { name, data } }]);
const copilot = (data) =>
  outcome('copilot', [
    { type: 'session.error', data },
    { type: 'result', exitCode: 1 },
  ]);
const gemini = (type, message, exitCode) =>
  outcome('gemini', [{ type: 'result', error: { type, message: `[API Error: ${message}]` } }], exitCode);
const codex = (message) => outcome('codex', [{ type: 'turn.failed', error: { message } }]);
const claude = (error, result, status, ...before) =>
  outcome('claude', [
    ...before,
    { type: 'assistant', error, message: { content: [] } },
    { type: 'result', is_error: true, terminal_reason: 'api_error', api_error_status: status, result },
  ]);

const QUOTA = 'You exceeded your current quota.';

test.each([
  [429, QUOTA, 'credit'],
  [429, `${QUOTA} Please retry in 58s.`, 'limit 58'],
  [429, `${QUOTA}\n* Quota exceeded for metric: requests, limit: 10`, 'limit'],
  [429, `${QUOTA}\n* Quota exceeded for metric: requests, limit: 0\nPlease retry in 5s.`, 'credit'],
  [429, 'Your project has exceeded its spending cap.', 'credit'],
  [429, 'Too many requests. Please retry after 6 seconds.', 'limit 6'],
  [400, 'You have reached your specified API usage limits.', 'credit'],
  [400, 'You have reached your specified workspace API usage limits.', 'credit'],
  [400, 'Your credit balance is too low.', 'credit'],
  [400, 'This organization has been disabled.', 'key'],
  [400, 'API key not valid.', 'key'],
  [400, 'The requested model is not supported.', 'model'],
  [400, 'Function tools with reasoning_effort are not supported for m in /v1/chat/completions.', 'model'],
  [400, 'An image is too large.', 'failed'],
  [402, 'Insufficient Balance', 'credit'],
  [503, 'The model was not found on this replica.', 'outage'],
])("a vendor's %i %j means %s through every provider", (statusCode, message, expected) => {
  expect([
    summary(failureOf('openai', { statusCode, message })),
    claude('unknown', message, statusCode),
    codex(`unexpected status ${statusCode}: ${message}`),
    gemini('Error', message, statusCode % 256),
    opencode('APIError', { statusCode, message }),
    copilot({ errorType: 'query', statusCode, message }),
  ]).toEqual(Array(6).fill(expected));
});

test.each([
  ['Selected model is at capacity.', 'outage'],
  ['Policy-restricted capacity is unavailable.', 'outage'],
  ['Connection failed: refused', 'outage'],
  ['Error while reading the server response: reset', 'outage'],
  ['request timed out', 'outage'],
  ['stream disconnected before completion: reset', 'outage'],
  ['rate limit exceeded: try again in 11s', 'limit 11'],
  ['You’ve hit your usage limit. Purchase more credits or try again in 2 hours.', 'limit 7200'],
  ['Your workspace is out of credits.', 'credit'],
  ['You hit your spend cap set in your workspace.', 'credit'],
  ['Quota exceeded.', 'credit'],
  ['To use Codex with your ChatGPT plan, upgrade to Plus', 'credit'],
  ['Your access token could not be refreshed.', 'key'],
  ['Missing environment variable: `KEY`.', 'key'],
  ['{"detail":"The m model is not supported with this account."}', 'model'],
  ['stream disconnected before completion: Incomplete response returned, reason: content_filter', 'failed'],
  ["Codex ran out of room in the model's context window.", 'failed'],
])('codex: %j means %s', (message, expected) => {
  expect(codex(message)).toBe(expected);
});

test.each([
  ['oauth_org_not_allowed', 'key'],
  ['account_on_hold', 'key'],
  ['verification_required', 'key'],
  ['cloud_credential_error', 'key'],
  ['billing_error', 'credit'],
  ['model_not_found', 'model'],
  ['rate_limit', 'limit'],
  ['overloaded', 'outage'],
  ['unknown', 'outage'],
  ['invalid_request', 'failed'],
])('claude: %s without a status means %s', (error, expected) => {
  expect(claude(error, 'No.', null)).toBe(expected);
});

test('claude: a subscription with a reset time is waited for, even at its spend cap', () => {
  const limit = { type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt: 99 } };
  expect(claude('rate_limit', 'You hit your spend cap', 429, limit)).toBe('limit 99');
});

test.each([
  ['FatalAuthenticationError', 'No.', 'key'],
  ['ModelNotFoundError', 'No.', 'model'],
  ['TerminalQuotaError', 'No.', 'limit'],
  ['Error', 'Busy.\nSuggested retry after 60s.', 'limit 60'],
  ['Error', 'read ECONNRESET', 'outage'],
  ['Error', 'An unknown error occurred.', 'failed'],
])('gemini: %s %j means %s', (type, message, expected) => {
  expect(gemini(type, message, 1)).toBe(expected);
});

test.each([
  [{ errorType: 'authorization' }, 'key'],
  [{ errorType: 'policy' }, 'key'],
  [{ errorType: 'quota', statusCode: 429 }, 'credit'],
  [{ errorType: 'quota', errorCode: 'session_quota_exceeded' }, 'failed'],
  [{ errorType: 'rate_limit', message: 'Please wait for your limit to reset in 3 hours.' }, 'limit 10800'],
  [{ errorType: 'query', errorCode: 'model_not_supported', statusCode: 400 }, 'model'],
  [{ errorType: 'context_limit', message: 'Failed to get response' }, 'failed'],
])('copilot: %j means %s', (data, expected) => {
  expect(copilot(data)).toBe(expected);
});

test.each([
  ['APIError', { message: 'Quota exceeded. Check your plan.', isRetryable: false }, 'credit'],
  ['APIError', { message: 'Invalid prompt.', isRetryable: false }, 'failed'],
  ['APIError', { message: 'Server error.', isRetryable: true }, 'outage'],
  ['APIError', { statusCode: 429, responseBody: '{"code":"insufficient_quota"}' }, 'credit'],
  ['APIError', { statusCode: 429, responseHeaders: { 'retry-after': '30' } }, 'limit 30'],
  ['UnknownError', { message: 'too_many_requests' }, 'limit'],
  ['UnknownError', { message: 'Overloaded' }, 'outage'],
  ['UnknownError', { message: 'Model not found: a/b' }, 'model'],
  ['ProviderAuthError', {}, 'key'],
  ['ContextOverflowError', { message: 'The context is exhausted.' }, 'failed'],
])('opencode: %s %j means %s', (name, data, expected) => {
  expect(opencode(name, data)).toBe(expected);
});

test.each([
  [{ type: 'overloaded_error', message: 'No.' }, 'outage'],
  [{ type: 'rate_limit_error', message: 'No.' }, 'limit'],
  [{ type: 'error', error: { code: 'insufficient_quota', message: 'No.' } }, 'credit'],
  [{ type: 'error', error: { code: 'invalid_prompt', message: 'No.' } }, 'failed'],
  [{ type: 'error', error: { code: 'context_length_exceeded', message: 'No.' } }, 'overflow'],
  [new TypeError('fetch failed'), 'outage'],
])('the built-in agent: %j in a stream means %s', (error, expected) => {
  expect(summary(failureOf('openai', error))).toBe(expected);
});

test('a model that needs the Responses API names the setting', () => {
  const message = 'Function tools with reasoning_effort are not supported for m in /v1/chat/completions.';
  expect(failureOf('azure-foundry', { statusCode: 400, message }).advice).toContain('mode = "responses"');
});

test.each([
  ['gpt-5.6-luna', null, 'azure.responses'],
  ['gpt-5.1-codex', null, 'azure.responses'],
  ['mine', 'responses', 'azure.responses'],
  ['gpt-4.1', null, 'azure.chat'],
  ['mine', null, 'azure.chat'],
])("Azure's deployment %s with the mode %s uses %s", async (model, mode, api) => {
  const spec = { name: 'azure-foundry', model, mode, baseUrl: 'http://127.0.0.1:1' };
  expect((await connect(spec, 'key', 'id', false)).model.provider).toBe(api);
});

test.each([
  ['opencode-go/m', ['OPENCODE_API_KEY']],
  ['github-copilot/m', ['GITHUB_TOKEN']],
  ['zai-coding-plan/m', ['ZHIPU_API_KEY']],
  ['groq/m', ['GROQ_API_KEY']],
  ['google/m', expect.arrayContaining(['GOOGLE_API_KEY'])],
  [null, expect.not.arrayContaining(['GITHUB_TOKEN'])],
])("opencode's keys for the model %s", (model, expected) => {
  expect(PROVIDERS.opencode.keys({ model })).toEqual(expected);
});

test('a repository needs consent for a model that gives opencode GITHUB_TOKEN', () => {
  const table = { defaults: { model: 'openai/m' }, tiers: { simple: { model: 'github-copilot/m' } } };
  expect(sensitiveIn(table, settingsSchema.parse({}), () => false)).toMatchObject([
    { key: 'tiers.simple.model' },
  ]);
});
