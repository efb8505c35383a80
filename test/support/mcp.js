import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { onTestFinished } from 'vitest';
import { until } from './e2e.ts';
import { RALPH } from './sandbox.js';

/** Starts `ralph mcp` in a project, with the SDK's client, for as long as the test lasts. */
export async function connectMcp(project) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [RALPH, 'mcp'],
      cwd: project.dir,
      env: { ...project.sandbox.env, NOTES: project.notes },
    }),
  );
  onTestFinished(() => client.close());
  const call = async (name, input = {}, options = {}) =>
    (await client.callTool({ name, arguments: input }, undefined, options)).content[0].text;
  const reaches = (state) => until(async () => JSON.parse(await call('status')).state === state);
  return { client, call, reaches };
}
