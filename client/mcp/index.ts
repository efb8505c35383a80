import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type { CallToolResult, ServerNotification, ServerRequest } from '@modelcontextprotocol/sdk/types.js';
import type { NamedAction } from '../api/actions/action.ts';
import { onTeamRun } from '../api/actions/team-run.ts';
import { ACTIONS, type ActionContext } from '../api/actions.ts';
import { messageOf, UserError } from '../api/errors.ts';
import { mask } from '../api/masking.ts';
import { QUERIES } from './queries.ts';

/** Clients give up on a call after a minute or so, unless it reports progress. */
const PROGRESS_MS = 10_000;

/** The tools that start agents on this machine, as `ralph run` does without --remote. */
const LOCAL_TOOLS = ['start_run', 'create_plan'];
const PLAN_TOOLS = ['show_task', 'add_task', 'seed_tasks', 'hand_in'];

type Call = RequestHandlerExtra<ServerRequest, ServerNotification>;

async function answer(work: () => Promise<unknown>): Promise<CallToolResult> {
  try {
    const result = await work();
    return {
      content: [{ type: 'text', text: mask(typeof result === 'string' ? result : JSON.stringify(result)) }],
    };
  } catch (error) {
    const text = error instanceof UserError ? `${error.message} ${error.next}` : messageOf(error);
    return { content: [{ type: 'text', text: mask(text) }], isError: true };
  }
}

/** Runs a tool. If the client has asked for progress, it gets what the tool says meanwhile. */
async function runTool(
  tool: NamedAction<unknown>,
  context: ActionContext,
  input: unknown,
  { _meta, sendNotification }: Call,
): Promise<unknown> {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return tool.run(context, input);
  let progress = 0;
  const say = (line: string): void => {
    const params = { progressToken, progress: ++progress, message: mask(line) };
    // The work goes on if the client has left.
    sendNotification({ method: 'notifications/progress', params }).catch(() => {});
  };
  const timer = setInterval(() => say('Still working.'), PROGRESS_MS);
  return tool.run({ ...context, say }, input).finally(() => clearInterval(timer));
}

/** If `contextOf` throws, each tool call reports the error. With `localOnly`, no tool acts on a team's run. */
export function createMcpServer(
  contextOf: () => ActionContext,
  version: string,
  localOnly = false,
): McpServer {
  const contextFor = async (tool: string): Promise<ActionContext> =>
    localOnly || LOCAL_TOOLS.includes(tool)
      ? contextOf()
      : onTeamRun(contextOf(), PLAN_TOOLS.includes(tool) ? 'plan' : 'run');
  const server = new McpServer({ name: 'ralph', version });
  // Do not offer `approve`, because only a person may approve.
  const { approve, ...actions } = ACTIONS;
  for (const [name, tool] of Object.entries<NamedAction<unknown>>({ ...QUERIES, ...actions })) {
    const { description, schema: inputSchema } = tool;
    const annotations = { readOnlyHint: name in QUERIES };
    server.registerTool(name, { description, inputSchema, annotations }, (input: unknown, call: Call) =>
      answer(async () => runTool(tool, await contextFor(name), input, call)),
    );
  }
  return server;
}

/** Serves MCP on stdin and stdout until the client disconnects. */
export async function serveMcp(
  contextOf: () => ActionContext,
  version: string,
  localOnly: boolean,
): Promise<void> {
  await createMcpServer(contextOf, version, localOnly).connect(new StdioServerTransport());
  await once(process.stdin, 'end');
}
