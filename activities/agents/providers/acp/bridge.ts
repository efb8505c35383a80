// A separate program that makes an ACP agent behave like any agent CLI: it reads the prompt on stdin and
// writes events to stdout. Running separately lets the session outlive the worker.
import { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import * as acp from '@agentclientprotocol/sdk';
import { execa } from 'execa';

export interface BridgeInput {
  command: string;
  model: string | null;
  effort: string | null;
  readOnly: boolean;
  /** The id of the session to continue. */
  resume?: string | null;
}

const READ_ONLY_TOOLS = ['read', 'search', 'think'];

const input: BridgeInput = JSON.parse(process.argv[2] ?? '');
const print = (line: object): void => void process.stdout.write(`${JSON.stringify(line)}\n`);

function answerPermissionRequest({
  toolCall,
  options,
}: acp.RequestPermissionRequest): acp.RequestPermissionResponse {
  const allowed = !input.readOnly || READ_ONLY_TOOLS.includes(toolCall.kind ?? '');
  if (!allowed) print({ sessionUpdate: '_denied', title: toolCall.title });
  // Never choose "always", which the agent would save in the user's own settings.
  const chosen = options.find(({ kind }) => kind === (allowed ? 'allow_once' : 'reject_once'));
  return { outcome: chosen ? { outcome: 'selected', optionId: chosen.optionId } : { outcome: 'cancelled' } };
}

/** An agent that loads a session first repeats the session's updates, which have been read before. */
let isLoading = false;

/** Loads the interrupted session, or else starts a new one. */
async function openSession(agent: acp.ClientContext): Promise<acp.NewSessionResponse> {
  const { agentCapabilities } = await agent.request('initialize', {
    protocolVersion: acp.PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  const place: acp.NewSessionRequest = { cwd: process.cwd(), mcpServers: [] };
  const sessionId = input.resume;
  if (!sessionId) {
    const session = await agent.request('session/new', place);
    if (agentCapabilities?.loadSession) print({ _sessionId: session.sessionId });
    return session;
  }
  isLoading = true;
  const loaded = await agent.request('session/load', { ...place, sessionId });
  isLoading = false;
  return { ...loaded, sessionId };
}

async function runSession(agent: acp.ClientContext, prompt: string): Promise<void> {
  const { sessionId, configOptions } = await openSession(agent);
  for (const [category, value] of Object.entries({ model: input.model, thought_level: input.effort })) {
    if (!value) continue;
    const configId = configOptions?.find((option) => option.category === category)?.id;
    if (!configId)
      throw new Error(
        `The agent offers no choice of ${category}; set it in the agent's own command instead.`,
      );
    await agent.request('session/set_config_option', { sessionId, configId, value });
  }
  const { stopReason } = await agent.request('session/prompt', {
    sessionId,
    prompt: [{ type: 'text', text: prompt }],
  });
  print({ sessionUpdate: '_stop', stopReason });
}

async function main(): Promise<void> {
  const prompt = await text(process.stdin);
  const child = execa('/bin/sh', ['-c', input.command], { stderr: 'inherit', buffer: false, reject: false });
  try {
    await acp
      .client({ name: 'ralph' })
      .onRequest('session/request_permission', ({ params }) => answerPermissionRequest(params))
      .onNotification('session/update', ({ params }) => (isLoading ? undefined : print(params.update)))
      .connectWith(
        acp.ndJsonStream(
          Writable.toWeb(child.stdin),
          Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
        ),
        (agent) => runSession(agent, prompt),
      );
  } catch (error) {
    // A session that cannot be loaded says nothing about the provider, whatever the error's code.
    if (error instanceof acp.RequestError && !isLoading) {
      const { code, message, data } = error;
      print({
        sessionUpdate: '_error',
        code,
        message: data ? `${message} ${JSON.stringify(data)}` : message,
      });
    } else process.stderr.write(`ACP: ${error instanceof Error ? error.message : error}\n`);
    process.exit(1);
  }
  // The worker stops any of the agent's processes that are still running.
  process.exit(0);
}

void main();
