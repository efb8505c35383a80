import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { expect, onTestFinished, test } from 'vitest';
import { chosenAgent } from '../../client/api/actions/agent-choice.ts';
import { ACTIONS } from '../../client/api/actions.ts';
import { createMcpServer } from '../../client/mcp/index.ts';
import { scratchFolder } from '../support/scratch.ts';

/** A client of a server whose tools report that they were reached, and do nothing. */
async function connect() {
  const server = createMcpServer(() => {
    throw new Error('The tool was reached.');
  }, '1');
  const client = new Client({ name: 'test', version: '1' });
  const [ours, theirs] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(theirs), client.connect(ours)]);
  onTestFinished(() => client.close());
  const call = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
  return { tools: (await client.listTools()).tools, call };
}

test('every tool refuses an unknown argument, and says which it has', async () => {
  const { tools, call } = await connect();

  for (const { name, inputSchema } of tools) {
    expect(inputSchema.additionalProperties, name).toBe(false);
    expect(await call(name, { max_cost: 1 }), name).toContain('There is no argument max_cost');
  }
  expect(await call('requeue', { taskId: 'T1', hnit: 'x' })).toContain('The arguments are taskId, hint.');
  expect(await call('status')).toBe('The tool was reached.');
});

test('no tool approves, or takes a command or a sandbox mode for the agent', async () => {
  const { tools } = await connect();
  const inputs = tools.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties ?? {}));

  expect(tools.filter(({ name }) => /approve|trust/.test(name))).toEqual([]);
  expect(inputs.filter((name) => /command|sandbox|bypass|autonomous|force/i.test(name))).toEqual([]);
});

test.each([
  [{ provider: 'codex', model: 'gpt-5.1' }, 'The tool was reached.'],
  [{ provider: 'ide' }, 'Invalid option'],
  [{ model: '--yolo' }, 'not the name of a model'],
  [{ provider: 'opencode', model: 'github-copilot/gpt' }, 'Only a person'],
])('start_run with %j', async (input, answer) => {
  expect(await (await connect()).call('start_run', input)).toContain(answer);
});

test('what a person has loosened for one agent does not pass to another', () => {
  const last = (options) => ({ options, providers: [{ name: 'command' }] });

  for (const options of [{ bypassPermissions: true }, { sandbox: 'off' }])
    expect(() => chosenAgent(last(options), { provider: 'codex' })).toThrow('not for codex');
  expect(chosenAgent(last({ agentCommand: 'mine', model: 'a' }), { provider: 'codex' })).toEqual({
    provider: 'codex',
  });
  expect(chosenAgent(last({ agentCommand: 'mine', sandbox: 'off' }), { provider: 'command' })).toEqual({
    provider: 'command',
    agentCommand: 'mine',
  });
});

test('a plan is not made from a file outside the repository', async () => {
  const root = join(scratchFolder({ 'notes.md': 'Private', 'project/a': '' }), 'project');

  await expect(
    ACTIONS.create_plan.run({ checkout: { root }, cwd: root }, { objective: '../notes.md' }),
  ).rejects.toThrow('outside the repository');
});
