import * as z from 'zod';
import type { AgentEvent, AgentOutcome, ToolKind } from '../../../domain/agent/provider.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/run/usage.ts';
import { oneLine } from '../../../domain/text.ts';
import {
  lenient,
  type OutputReader,
  option,
  outcomeOfStatus,
  type Provider,
  parseJsonLine,
} from './provider.ts';

const { text, count: tokens } = lenient;
const usageSchema = z
  .object({
    input_tokens: tokens,
    output_tokens: tokens,
    cache_creation_input_tokens: tokens,
    cache_read_input_tokens: tokens,
  })
  .transform(
    (usage): Usage => ({
      inputTokens: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
      outputTokens: usage.output_tokens,
      costUsd: null,
    }),
  )
  .catch(NO_USAGE);
const toolInput = z
  .object({ file_path: text, command: text, pattern: text, url: text, description: text })
  .transform((input) => input.file_path || input.command || input.pattern || input.url || input.description)
  .catch('');
const result = z.object({
  type: z.literal('result'),
  subtype: text,
  is_error: z.boolean().catch(false),
  result: text,
  errors: z.array(z.string()).catch([]),
  terminal_reason: text,
  api_error_status: z.number().nullable().catch(null),
  total_cost_usd: z.number().nullable().catch(null),
  usage: usageSchema,
  permission_denials: z.array(z.object({ tool_name: text, tool_input: toolInput })).catch([]),
});
const lineSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('assistant'),
    error: text,
    message: z.object({
      id: text,
      usage: usageSchema,
      content: z.array(z.object({ type: text, text, name: text, input: toolInput })),
    }),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: text, resetsAt: z.number().nullable().catch(null) }),
  }),
  result,
]);

const TOOLS = new Map<string, ToolKind>([
  ...['Read', 'Grep', 'Glob'].map((name) => [name, 'read'] as const),
  ...['Write', 'Edit', 'MultiEdit', 'NotebookEdit'].map((name) => [name, 'write'] as const),
  ['Bash', 'bash'],
]);

// Flags for a read-only session. Plan mode is not used, because it can still write. --tools does not restrict
// MCP tools, so no MCP server is started. The project's settings and CLAUDE.md are not loaded, because the
// building agent can edit them.
const READ_ONLY_ARGS = [
  '--permission-mode',
  'dontAsk',
  '--setting-sources',
  'user',
  '--strict-mcp-config',
  '--tools',
];

const PERMISSIONS = {
  read: [...READ_ONLY_ARGS, 'Read,Grep,Glob'],
  // Limit fetches to one domain, because a web page could tell the agent to send project files to any address
  // that it can fetch.
  research: [
    ...READ_ONLY_ARGS,
    'Read,Grep,Glob,WebSearch,WebFetch',
    '--allowedTools',
    'WebSearch,WebFetch(domain:skills.sh)',
  ],
  // acceptEdits alone would deny the commands that run tests.
  build: ['--permission-mode', 'acceptEdits', '--allowedTools', 'Bash'],
  all: ['--permission-mode', 'bypassPermissions'],
};

export const claude: Provider = {
  program: {
    name: 'claude',
    install: 'npm install -g @anthropic-ai/claude-code',
    tested: '2.1.358',
    state: (env) => (env.CLAUDE_CONFIG_DIR ? [env.CLAUDE_CONFIG_DIR] : ['.claude', '.claude.json']),
    login: '.credentials.json',
  },
  offers: { effort: true, turns: true },
  keys: () => ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
  reports: { tokens: true, cost: true },
  invoke: (
    { command, model, effort, maxTurns, baseUrl, bypassPermissions },
    { readOnly, web, maxCostUsd },
  ) => ({
    argv: [
      command,
      '-p',
      '--output-format',
      'stream-json',
      '--verbose',
      ...option('--model', model),
      ...option('--max-budget-usd', maxCostUsd === null ? null : Math.max(maxCostUsd, 0.0001).toFixed(4)),
      ...option('--effort', effort),
      ...option('--max-turns', maxTurns),
      ...PERMISSIONS[web ? 'research' : readOnly ? 'read' : bypassPermissions ? 'all' : 'build'],
    ],
    // Leave long waits to the workflow. By default the CLI retries even a bad key for three minutes.
    env: {
      CLAUDE_CODE_MAX_RETRIES: process.env.CLAUDE_CODE_MAX_RETRIES ?? '3',
      ...(baseUrl && { ANTHROPIC_BASE_URL: baseUrl }),
    },
  }),
  reader,
};

function reader(): OutputReader {
  let usage = NO_USAGE;
  let countedMessage = '';
  let errorKind = '';
  let resetsAt: number | null = null;

  const outcomeOf = (line: z.infer<typeof result>): AgentOutcome => {
    // API failures have the subtype "success", so only is_error identifies them.
    if (!line.is_error) return { kind: 'finished' };
    if (line.subtype === 'error_max_budget_usd') return { kind: 'over_budget' };
    const reason = oneLine(`claude: ${line.result || line.errors.join('; ') || line.terminal_reason}`, 300);
    if (errorKind === 'billing_error') return { kind: 'unusable', reason, fix: 'credit' };
    if (errorKind === 'authentication_failed') return { kind: 'unusable', reason, fix: 'key' };
    const unreachable = line.terminal_reason === 'api_error' && line.api_error_status === null;
    return outcomeOfStatus(unreachable ? 503 : line.api_error_status, reason, resetsAt);
  };

  return {
    line(raw) {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.type) {
        case 'rate_limit_event': {
          const info = line.rate_limit_info;
          resetsAt = info.status === 'rejected' && info.resetsAt !== null ? info.resetsAt * 1000 : null;
          return [];
        }
        case 'assistant': {
          errorKind = line.error;
          // Each block of a message repeats the message's usage.
          if (line.message.id !== countedMessage) usage = addUsage(usage, line.message.usage);
          countedMessage = line.message.id;
          const blocks = line.message.content.flatMap(({ type, text, name, input }): AgentEvent[] => {
            if (type === 'tool_use')
              return [{ type: 'tool', tool: TOOLS.get(name) ?? 'other', name, target: input }];
            return type === 'text' ? [{ type: 'text', text }] : [];
          });
          return [...blocks, { type: 'usage', usage }];
        }
        case 'result':
          return [
            ...line.permission_denials.map(
              (denial): AgentEvent => ({
                type: 'denied',
                action: `${denial.tool_name} ${denial.tool_input}`,
              }),
            ),
            { type: 'usage', usage: { ...line.usage, costUsd: line.total_cost_usd } },
            { type: 'outcome', outcome: outcomeOf(line), answer: line.result },
          ];
        default:
          return [];
      }
    },
    exit: () => [],
  };
}
