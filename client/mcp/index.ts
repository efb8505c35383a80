import { once } from 'node:events';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { ACTIONS, type ActionContext } from '../api/actions.ts';
import { messageOf, UserError } from '../api/errors.ts';
import { progressOf, proofWarnings } from '../api/format/index.ts';
import { mask } from '../api/masking.ts';
import { findTask } from '../api/plan/tasks.ts';
import { listDeadLetters } from '../api/run/recovery.ts';
import { readStatus } from '../api/status/index.ts';
import { shownPlanChoice } from '../api/status/shown-plan.ts';

/** Enough tasks to show the state of a run without filling the agent's context. */
const TASKS_SHOWN = 200;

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

/**
 * Serves MCP on stdin and stdout until the client disconnects. If `contextOf` throws, each tool call reports
 * the error.
 */
export async function serveMcp(contextOf: () => ActionContext, version: string): Promise<void> {
  const server = new McpServer({ name: 'ralph', version });
  const annotations = { readOnlyHint: true };
  server.registerTool(
    'status',
    {
      description: `Shows the run and its tasks. If the plan has more than ${TASKS_SHOWN} tasks, lists only the first ${TASKS_SHOWN} that are not done. show_task has a task's criteria and what proved them.`,
      annotations,
    },
    () =>
      answer(async () => {
        const { checkout, cwd } = contextOf();
        const { tasks, ...status } = await readStatus(checkout, cwd);
        const shown =
          tasks.length > TASKS_SHOWN
            ? tasks.filter((task) => task.status !== 'done').slice(0, TASKS_SHOWN)
            : tasks;
        return {
          ...status,
          progress: progressOf(tasks),
          warnings: proofWarnings(tasks),
          tasks: shown.map(({ criteria, ...task }) => task),
        };
      }),
  );
  server.registerTool(
    'show_task',
    { description: 'Shows the details of a task.', inputSchema: { taskId: z.string() }, annotations },
    ({ taskId }) => answer(async () => (await findTask(await shownPlanChoice(contextOf()), taskId)).task),
  );
  server.registerTool(
    'dead_letters',
    { description: 'Lists the tasks that were set aside, with their causes and diagnoses.', annotations },
    () => answer(() => listDeadLetters(contextOf().checkout)),
  );
  // Do not offer `approve`, because only a person may approve.
  const { approve, ...actions } = ACTIONS;
  for (const [name, { description, shape, run }] of Object.entries(actions))
    server.registerTool(name, { description, inputSchema: shape }, (input: unknown) =>
      answer(() => run(contextOf(), input)),
    );

  await server.connect(new StdioServerTransport());
  await once(process.stdin, 'end');
}
