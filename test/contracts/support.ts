import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { onTestFinished } from 'vitest';
import { sharedSandbox } from '../support/e2e.ts';

export const installed = (path) => join(import.meta.dirname, 'node_modules', path);

/** A machine with this CLI, with bubblewrap, and with these files in its home. */
export function machineWith(program, home = {}) {
  const sandbox = sharedSandbox();
  symlinkSync(installed(`.bin/${program}`), join(sandbox.bin, program));
  for (const name of ['bwrap', 'rg']) sandbox.allow(name);
  for (const [file, contents] of Object.entries(home)) {
    mkdirSync(dirname(join(sandbox.env.HOME, file)), { recursive: true });
    writeFileSync(join(sandbox.env.HOME, file), JSON.stringify(contents));
  }
  return sandbox;
}

/** A model that gives these replies in turn: a tool call, a closing text, an error, or a function for one. The last repeats. */
export async function model(replies) {
  const requests = [];
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  const response = (request) => {
    const given = replies[Math.min(requests.push(JSON.stringify(request.messages)), replies.length) - 1];
    const reply = typeof given === 'function' ? given() : given;
    const usage = {
      input_tokens: 100,
      output_tokens: 10,
      prompt_tokens: 100,
      completion_tokens: 10,
      promptTokenCount: 100,
      candidatesTokenCount: 10,
    };
    if (Array.isArray(reply))
      return { toolCalls: [{ name: reply[0], arguments: JSON.stringify(reply[1]) }], usage };
    return typeof reply === 'string' ? { content: reply, usage } : reply;
  };
  mock.addFixture({ match: { predicate: () => true }, response });
  const url = await mock.start();
  onTestFinished(() => mock.stop());
  return { url, requests };
}

/** For what aimock cannot send or does not show: an error with a vendor's own fields, and the headers of requests. */
export async function refusing(status, error, headers = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ url: request.url, ...request.headers, body: await text(request) });
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

export function processes({ environment = false } = {}) {
  const rows = execFileSync('ps', [environment ? 'axeww' : 'axww', '-o', 'pid=', '-o', 'args='], {
    encoding: 'utf8',
  })
    .trim()
    .split('\n');
  return rows.map((row) => /^\s*(?<pid>\d+) (?<command>.*)/.exec(row)?.groups ?? { command: '' });
}
