import { afterEach, expect, test, vi } from 'vitest';
import { hasPrice, priced } from '../../../activities/agents/prices.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { modelOf, pricedReader } from '../../../activities/agents/transcripts/priced-reader.ts';
import { requireCountable } from '../../../client/api/preflight/agents/provider.ts';
import { describeUsage, NO_TOKENS } from '../../../domain/run/spending/usage.ts';
import { scratchFolder } from '../../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

const M = 1_000_000;
const spec = (name, model, more = {}) => ({ name, model, baseUrl: null, price: null, ...more });

function usageOf(provider, ...lines) {
  const reader = pricedReader(provider);
  const events = lines.flatMap((line) => reader.line(JSON.stringify(line)));
  return events.findLast(({ type }) => type === 'usage').usage;
}

const codexTurn = {
  type: 'turn.completed',
  usage: { input_tokens: 10 * M, cached_input_tokens: 8 * M, output_tokens: M },
};

// The models here are old enough for their prices to be settled. gpt-5: $1.25 in, $0.125 cached, $10 out.
test("codex's tokens are priced, cached input at its own rate, and marked as an estimate", () => {
  const usage = usageOf(spec('codex', 'gpt-5'), codexTurn);

  expect(usage).toEqual({ inputTokens: 10 * M, outputTokens: M, costUsd: 2.5 + 1 + 10, estimated: true });
  expect(describeUsage(usage)).toBe('11,000,000 tokens, $13.50 (estimate)');
});

test('without a model, codex is priced as the model of its own settings, or else as its default', () => {
  const modelWith = (toml) => {
    vi.stubEnv('CODEX_HOME', scratchFolder({ 'config.toml': toml }));
    return modelOf(spec('codex', null));
  };

  expect(modelWith('model = "gpt-5"')).toBe('gpt-5');
  expect(usageOf(spec('codex', null), codexTurn).costUsd).toBe(13.5);
  expect(modelWith('model = "a"\nprofile = "p"\n[profiles.p]\nmodel = "b"')).toBe('b');
  expect(hasPrice(spec('codex', modelWith('not toml')))).toBe(true);
});

test("gemini's models are priced one by one, with thinking as output and no long-prompt rate", () => {
  const used = { input_tokens: 2 * M, cached: M, output_tokens: M / 2, total_tokens: 3 * M };
  const result = (models) => ({ type: 'result', status: 'success', stats: { ...used, models } });
  const [pro, flash] = [1.25 + 0.125 + 10, 0.3 + 0.03 + 2.5];

  expect(
    usageOf(spec('gemini', 'auto'), result({ 'gemini-2.5-pro': used, 'gemini-2.5-flash': used })),
  ).toEqual({
    inputTokens: 4 * M,
    outputTokens: 2 * M,
    costUsd: expect.closeTo(pro + flash),
    estimated: true,
  });
  expect(usageOf(spec('gemini', 'gemini-2.5-pro'), result(undefined)).costUsd).toBeCloseTo(pro);
  expect(
    describeUsage(usageOf(spec('gemini', null), result({ 'gemini-2.5-pro': used, secret: used }))),
  ).toMatch(/at least \$11.38 \(estimate\)/);
});

test('a stopped claude is priced from its messages, and a finished one by its own figure', () => {
  const usage = {
    input_tokens: M,
    cache_read_input_tokens: M,
    cache_creation_input_tokens: M,
    output_tokens: 0,
  };
  const message = { type: 'assistant', message: { id: '1', model: 'claude-haiku-4-5', usage, content: [] } };
  const claude = spec('claude', 'haiku');

  expect(usageOf(claude, message, message)).toMatchObject({ costUsd: expect.closeTo(2.35), estimated: true });
  expect(usageOf(claude, message, { type: 'result', total_cost_usd: 7, usage })).toEqual({
    inputTokens: 3 * M,
    outputTokens: 0,
    costUsd: 7,
  });
});

test('an unknown model has no cost, unless it has a price; a price also replaces the listed one', () => {
  const price = { input: 1, output: 2 };

  expect(usageOf(spec('codex', 'our-own'), codexTurn).costUsd).toBeNull();
  expect(usageOf(spec('codex', 'our-own', { price: { ...price, cached: 0.5 } }), codexTurn).costUsd).toBe(8);
  for (const model of ['our-own', 'gpt-5'])
    expect(usageOf(spec('codex', model, { price }), codexTurn)).toMatchObject({
      costUsd: 12,
      estimated: true,
    });
});

test('one long request is priced at the long-prompt rate', () => {
  const tokens = { ...NO_TOKENS, model: 'google/gemini-2.5-pro', inputTokens: M };
  const pricing = spec('openai', null, { baseUrl: 'http://localhost:1/v1' });

  expect([false, true].map((oneRequest) => priced(pricing, tokens, { oneRequest }).costUsd)).toEqual([
    1.25, 2.5,
  ]);
});

test("every built-in provider's default model has a price", () => {
  const models = Object.values(PROVIDERS).flatMap(({ api }) => api?.model ?? []);

  expect(models.filter((model) => hasPrice(spec('openai', model)))).toEqual(models);
});

test.each([
  spec('codex', 'gpt-5'),
  spec('codex', 'our-own', { price: { input: 0, output: 0 } }),
  spec('gemini', null),
  spec('gemini', 'flash'),
  spec('claude', 'our-own'),
  spec('deepseek', 'deepseek-flash'),
])('--max-cost is accepted for $name with $model', (provider) => {
  expect(() => requireCountable([provider], { costUsd: 1 })).not.toThrow();
});

test.each([
  [spec('codex', 'our-own'), {}],
  [spec('gemini', 'our-own'), {}],
  [spec('codex', 'gpt-5'), { simple: { model: 'our-own' } }],
  [spec('openai', 'gpt-5', { reasoningModel: 'our-own' }), {}],
])('--max-cost is refused for a model with no price, and --max-tokens is not: %#', (provider, tiers) => {
  expect(() => requireCountable([provider], { costUsd: 1 }, tiers)).toThrow(
    expect.objectContaining({
      message: expect.stringContaining('no price for the model our-own'),
      next: expect.stringMatching(new RegExp(`\`price = .*\\[providers.${provider.name}\\]`)),
    }),
  );
  expect(() => requireCountable([provider], { tokens: 1 }, tiers)).not.toThrow();
});
