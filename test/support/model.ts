import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { onTestFinished } from 'vitest';

const USAGE = {
  input_tokens: 100,
  output_tokens: 10,
  prompt_tokens: 100,
  completion_tokens: 10,
  promptTokenCount: 100,
  candidatesTokenCount: 10,
};

const callOf = ([name, input]) => ({
  name,
  arguments: typeof input === 'string' ? input : JSON.stringify(input ?? {}),
});

/** Several tool calls in one reply. */
export const together = (...calls) => ({ toolCalls: calls.map(callOf) });

/** A model that gives these replies in turn: a tool call, a closing text, an error, or a function for one. The last repeats. */
export async function model(replies) {
  const requests = [];
  const bodies = [];
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  const response = async (request) => {
    bodies.push(request);
    const given = replies[Math.min(requests.push(JSON.stringify(request.messages)), replies.length) - 1];
    const reply = typeof given === 'function' ? await given(request) : given;
    const said = Array.isArray(reply)
      ? together(reply)
      : typeof reply === 'string'
        ? { content: reply }
        : reply;
    return said.error ? said : { usage: USAGE, ...said };
  };
  mock.addFixture({ match: { predicate: () => true }, response });
  const url = await mock.start();
  onTestFinished(() => mock.stop());
  return { url, requests, bodies };
}

/** A server on loopback that notes each request as it was on the wire. */
export async function serving(respond) {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ url: request.url, ...request.headers, body: await text(request) });
    await respond(response, seen.at(-1), seen.length);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

/** For what aimock cannot send: an error with a vendor's own fields. */
export const refusing = (status, error, headers = {}) =>
  serving((response) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(JSON.stringify({ error })),
  );

/** Stands before a model. `alter` gets the body of each reply, and the number of its request. */
export const before = (target, alter = (body, _number, _response) => body) =>
  serving(async (response, { url, body }, number) => {
    const reply = await fetch(target + url, {
      method: 'POST',
      body,
      headers: { 'content-type': 'application/json' },
    });
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') });
    response.end(await alter(await reply.text(), number, response));
  });
