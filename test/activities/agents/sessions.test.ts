import { expect, test } from 'vitest';
import { pricedReader } from '../../../activities/agents/transcripts/priced-reader.ts';
import { latestFindings, saidFinding } from '../../../domain/agent/findings.ts';

const used = (inputTokens, costUsd) => ({ inputTokens, outputTokens: 0, costUsd });
const message = { type: 'assistant', message: { id: 'a', usage: { input_tokens: 100 }, content: [] } };
const result = (inputTokens, total_cost_usd) => ({
  type: 'result',
  total_cost_usd,
  usage: { input_tokens: 100 },
  modelUsage: { some: { inputTokens } },
});

test.each([
  ['reports the whole session', [message, result(400, 4)], used(100, 1)],
  ['has lost its earlier totals', [message, result(100, 1)], used(100, 1)],
  ['is stopped before its result', [message], used(100, null)],
])('a resumed session counts only its new usage if the CLI %s', (_, lines, expected) => {
  const reader = pricedReader({ name: 'claude', model: 'unknown', baseUrl: null, price: null }, used(300, 3));
  const events = lines.flatMap((line) => reader.line(JSON.stringify(line)));

  expect(events.findLast(({ type }) => type === 'usage')).toMatchObject({ usage: expected });
});

test('only the latest findings are kept, however many or long they are', () => {
  const many = Array.from({ length: 100 }, (_, index) => saidFinding(String(index)));
  const long = latestFindings(many.map((text) => saidFinding(text.padEnd(5000, '.'))));

  expect(latestFindings(many)).toEqual(many.slice(-40));
  expect(long.join('\n').length).toBeLessThanOrEqual(6000);
  expect(long.at(-1)).toContain('It said: 99');
});
