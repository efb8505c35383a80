// Benchmarks the built-in agent against a mock model that answers instantly, so all measured time is ralph's
// own.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { median, ratioRow, succeeded, timeRow } from './measure.js';

/**
 * Runs the agent through `calls`. Returns the time from each reply to the next request, and the last
 * request's body.
 */
async function gapsOf(sandbox, files, calls) {
  const gaps = [];
  let [repliedAt, last] = [];
  const server = createServer(async (request, response) => {
    last = await buffer(request);
    if (repliedAt) gaps.push(performance.now() - repliedAt);
    const [name, input] = calls[gaps.length] ?? ['declare_done', { summary: 'Done.' }];
    const call = { index: 0, id: `c${gaps.length}`, function: { name, arguments: JSON.stringify(input) } };
    const chunk = { choices: [{ delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }] };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
    repliedAt = performance.now();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const settings = `[providers.deepseek]\nbase_url = "http://127.0.0.1:${server.address().port}"\n`;
  const project = sandbox.project({ ...files, '.ralph.toml': settings }, { commit: false });
  succeeded(
    await project.ralph(['agent', 'Go', '--max-turns', '1000'], { env: { DEEPSEEK_API_KEY: 'made-up' } }),
  );
  server.close();
  return { gaps, last: JSON.parse(last) };
}

export async function turns(sandbox) {
  const calls = Array.from({ length: 500 }, (_, turn) =>
    turn % 2
      ? ['read_file', { path: 'a.txt' }]
      : ['write_file', { path: 'a.txt', content: `Turn ${turn}.\n`.repeat(30) }],
  );
  const { gaps } = await gapsOf(sandbox, {}, calls);
  const mean = (some) => some.reduce((sum, one) => sum + one) / some.length;
  return [
    timeRow("The built-in agent's own time per turn, over 500", mean(gaps), 100),
    ratioRow(
      'The same, the last 100',
      [gaps.slice(-100), gaps.slice(0, 100)].map(mean),
      'the first 100',
      1.3,
    ),
  ];
}

export async function symbols(sandbox) {
  const source = (index) =>
    `export class Thing${index} {\n${Array.from({ length: 10 }, (_, method) => `  handle${method}(input: string): number {\n    return input.length + ${index};\n  }\n`).join('')}}\n`;
  const files = Object.fromEntries(
    Array.from({ length: 10_000 }, (_, index) => [`src/m${index % 100}/f${index}.ts`, source(index)]),
  );
  const looks = (name) => Array(6).fill(['find_symbol', { name }]);
  const { gaps, last } = await gapsOf(sandbox, files, [...looks('Thing7777'), ...looks('handle3')]);
  if (!/f7777.ts:1.*more. Give more of the name/s.test(JSON.stringify(last)))
    throw new Error('The symbols were not found.');
  return [
    timeRow('`find_symbol` among 10,000 files', median(gaps.slice(1, 6)), 1000),
    timeRow('The same for a name that every file declares', median(gaps.slice(7)), 1000),
    { ...timeRow('The same, the first time', gaps[6], 0), target: null },
  ];
}
