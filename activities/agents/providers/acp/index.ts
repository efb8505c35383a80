import * as z from 'zod';
import type { AgentEvent, AgentOutcome, ToolKind } from '../../../../domain/agent/provider.ts';
import { OUTPUT_CUT, STOPPED_MID_TOOL, turnLimitHit } from '../../../../domain/agent/unfinished.ts';
import { NO_USAGE } from '../../../../domain/run/spending/usage.ts';
import { packageFile } from '../../../../workspace/files.ts';
import { outcomeOfApiError } from '../api-errors.ts';
import { lenient, type OutputReader, type Provider, parseJsonLine } from '../provider.ts';
import type { BridgeInput } from './bridge.ts';

const { text, count, status } = lenient;
/** The agent's ACP session updates, plus the bridge's own lines, whose names start with `_`. */
const lineSchema = z.discriminatedUnion('sessionUpdate', [
  z.object({ sessionUpdate: z.literal('agent_message_chunk'), content: z.object({ text }) }),
  z.object({
    sessionUpdate: z.literal('tool_call'),
    toolCallId: text,
    status: text,
    kind: text,
    title: text,
    locations: z.array(z.object({ path: text })).catch([]),
  }),
  z.object({ sessionUpdate: z.literal('tool_call_update'), toolCallId: text, status: text }),
  z.object({
    sessionUpdate: z.literal('usage_update'),
    cost: z.object({ amount: count, currency: z.literal('USD') }),
  }),
  z.object({ sessionUpdate: z.literal('_denied'), title: text }),
  z.object({ sessionUpdate: z.literal('_stop'), stopReason: text }),
  z.object({ sessionUpdate: z.literal('_error'), code: status, message: text }),
]);

const TOOLS = new Map<string, ToolKind>([
  ...['read', 'search'].map((kind) => [kind, 'read'] as const),
  ...['edit', 'delete', 'move'].map((kind) => [kind, 'write'] as const),
  ['execute', 'bash'],
]);

export const acp: Provider = {
  program: null,
  // ACP has no token counts, and reporting cost is optional for the agent.
  reports: { tokens: false, cost: false },
  offers: { effort: true, turns: false },
  keys: () => ['RALPH_API_KEY'],
  instructionFiles: [
    'AGENTS.md',
    'CLAUDE.md',
    'GEMINI.md',
    '.claude',
    '.codex',
    '.gemini',
    '.opencode',
    'opencode.json',
    'copilot-instructions.md',
  ],
  sessions: { idField: '_sessionId' },
  invoke({ command, model, effort }, { readOnly, resume }) {
    const input: BridgeInput = { command, model, effort, readOnly, resume };
    return { argv: [process.execPath, packageFile('dist/acp-bridge.js'), JSON.stringify(input)], env: {} };
  },
  reader,
};

const STOP_OUTCOMES = new Map<string, AgentOutcome>([
  ['end_turn', { kind: 'finished' }],
  ['max_tokens', OUTPUT_CUT],
  ['max_turn_requests', turnLimitHit(null)],
]);

function reader(): OutputReader {
  let pendingText = '';
  /** The calls without a result since the agent's last text. Not every agent reports the end of each call. */
  const openCalls = new Set<string>();
  const trackCall = ({ toolCallId, status }: { toolCallId: string; status: string }): void => {
    if (status === 'completed' || status === 'failed') openCalls.delete(toolCallId);
  };
  const textEvents = (): AgentEvent[] => (pendingText ? [{ type: 'text', text: pendingText }] : []);
  const ended = (outcome: AgentOutcome): AgentEvent[] => [
    ...textEvents(),
    { type: 'outcome', outcome, answer: pendingText },
  ];
  return {
    line(raw): AgentEvent[] {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.sessionUpdate) {
        case 'agent_message_chunk':
          pendingText += line.content.text;
          openCalls.clear();
          return [];
        case 'tool_call_update':
          trackCall(line);
          return [];
        case 'tool_call': {
          openCalls.add(line.toolCallId);
          trackCall(line);
          const before = textEvents();
          pendingText = '';
          const target = line.locations[0]?.path ?? line.title;
          return [
            ...before,
            { type: 'tool', tool: TOOLS.get(line.kind) ?? 'other', name: line.kind || 'tool', target },
          ];
        }
        case 'usage_update':
          return [{ type: 'usage', usage: { ...NO_USAGE, costUsd: line.cost.amount }, wholeSession: true }];
        case '_denied':
          return [{ type: 'denied', action: line.title }];
        case '_stop':
          if (line.stopReason === 'end_turn' && openCalls.size > 0) return ended(STOPPED_MID_TOOL);
          return ended(
            STOP_OUTCOMES.get(line.stopReason) ?? {
              kind: 'failed',
              reason: `the agent stopped: ${line.stopReason}`,
            },
          );
        case '_error':
          return ended(outcomeOfApiError(statusOf(line), `the agent: ${line.message}`));
        default:
          return [];
      }
    },
    exit: () => [],
  };
}

const AUTH_REQUIRED = -32000;

/**
 * Derives an HTTP status from an ACP error. ACP defines a code only for a missing login; otherwise agents put
 * the HTTP status in the error's code or message.
 */
function statusOf({ code, message }: { code: number | null; message: string }): number | null {
  if (code === AUTH_REQUIRED) return 401;
  if (code !== null && code >= 400) return code;
  const stated = /(?:HTTP|status|API Error):? (\d{3})\b/i.exec(message)?.[1];
  return stated ? Number(stated) : /rate.limit|usage limit/i.test(message) ? 429 : null;
}
