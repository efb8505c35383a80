import { join } from 'node:path';
import * as z from 'zod';
import type { AgentEvent, AgentOutcome, ToolKind } from '../../../domain/agent/provider.ts';
import { STOPPED_MID_TOOL } from '../../../domain/agent/unfinished.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { outcomeOfApiError, outcomeOfStatus } from './api-errors.ts';
import { lenient, type OutputReader, option, type Provider, parseJsonLine, tokensEvent } from './provider.ts';
import { COPILOT_FILES } from './user-files.ts';

const { text, count, status } = lenient;
const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), data: z.object(shape) });
const sessionError = event('session.error', {
  errorType: text,
  errorCode: text,
  statusCode: status,
  message: text,
});
const lineSchema = z.discriminatedUnion('type', [
  event('assistant.message', { content: text, toolRequests: z.array(z.unknown()).catch([]) }),
  event('tool.execution_start', {
    toolCallId: text,
    toolName: text,
    arguments: z
      .object({ path: text, command: text, pattern: text, url: text })
      .transform((given) => Object.values(given).find(Boolean) ?? '')
      .catch(''),
  }),
  event('tool.execution_complete', { toolCallId: text, error: z.object({ code: text }) }),
  sessionError,
  event('totals', {
    modelMetrics: z.record(
      z.string(),
      z.object({
        usage: z.object({
          inputTokens: count,
          outputTokens: count,
          cacheReadTokens: count,
          cacheWriteTokens: count,
        }),
      }),
    ),
  }),
  z.object({ type: z.literal('result'), exitCode: count }),
]);

const TOOLS = new Map<string, ToolKind>([
  ...['view', 'grep', 'glob'].map((name) => [name, 'read'] as const),
  ...['create', 'edit', 'apply_patch'].map((name) => [name, 'write'] as const),
  ['bash', 'bash'],
]);

const READ_ONLY_ARGS = ['--deny-tool=write', '--deny-tool=shell'];
const PERMISSIONS = {
  read: [...READ_ONLY_ARGS, '--available-tools=view,grep,glob'],
  research: [...READ_ONLY_ARGS, '--available-tools=view,grep,glob,web_fetch', '--allow-url=skills.sh'],
  build: ['--allow-tool=write', '--allow-tool=shell'],
  confined: ['--allow-tool=write', '--allow-tool=shell', '--allow-all-paths', '--allow-all-urls'],
  all: ['--allow-all'],
};

/** Copilot reports token usage only in a file. This shell wrapper prints that file as one more event. */
const WITH_TOTALS = `: >"$0"; "$@" --usage-output-file "$0"; status=$?
printf '\\n{"type":"totals","data":%s}\\n' "$(tr -d '\\n' <"$0")"; exit $status`;

const CUSTOM_MODEL_KEYS = ['COPILOT_PROVIDER_API_KEY', 'COPILOT_PROVIDER_BEARER_TOKEN'];

/** The variables that point Copilot at the user's own model deployment, which needs no GitHub account. */
function customModelEnv({ name, baseUrl, model, mode, apiVersion }: ProviderSpec): Record<string, string> {
  if (!baseUrl) return {};
  return {
    COPILOT_OFFLINE: 'true',
    COPILOT_PROVIDER_TYPE: mode ?? (name === 'copilot' ? 'openai' : 'azure'),
    COPILOT_PROVIDER_BASE_URL: baseUrl,
    ...(apiVersion && {
      COPILOT_PROVIDER_AZURE_API_VERSION: apiVersion,
      COPILOT_PROVIDER_WIRE_MODEL: model ?? '',
    }),
  };
}

const customModelKeys: Provider['keys'] = ({ apiKey }) =>
  apiKey === 'azure' ? CUSTOM_MODEL_KEYS.toReversed() : CUSTOM_MODEL_KEYS;

export const copilot: Provider = {
  program: {
    name: 'copilot',
    install: 'npm install -g @github/copilot',
    tested: '1.0.102',
    ...COPILOT_FILES,
  },
  reports: { tokens: true, cost: false },
  modelAliases: /^auto$/,
  offers: { effort: true, turns: false },
  keys: (spec) => (spec.baseUrl ? customModelKeys(spec) : ['COPILOT_GITHUB_TOKEN', ...CUSTOM_MODEL_KEYS]),
  // Copilot names its session only in its result, which a stopped agent never prints.
  sessions: { idField: null },
  invoke: (spec, { builds, readOnly, web, scratch, confined, resume, newSession }) => ({
    argv: [
      '/bin/sh',
      '-c',
      WITH_TOTALS,
      join(scratch, 'usage.json'),
      spec.command,
      // --disable-builtin-mcps turns off Copilot's GitHub MCP server, which could push and open pull requests
      // without any check.
      '--output-format',
      'json',
      '--no-ask-user',
      '--no-auto-update',
      '--disable-builtin-mcps',
      ...(resume ? [`--resume=${resume}`] : option('--session-id', newSession)),
      ...option('--model', spec.model),
      ...option('--reasoning-effort', spec.effort),
      ...(builds ? [] : ['--no-custom-instructions']),
      ...PERMISSIONS[
        web
          ? 'research'
          : readOnly
            ? 'read'
            : spec.bypassPermissions
              ? 'all'
              : confined
                ? 'confined'
                : 'build'
      ],
    ],
    env: customModelEnv(spec),
  }),
  reader,
};

export const copilotFoundry: Provider = { ...copilot, keys: customModelKeys };

/** The HTTP status that has the same meaning as each of Copilot's error types. The type outranks the stated status. */
const STATUSES = new Map([
  ['authentication', 401],
  ['authorization', 403],
  ['policy', 403],
  ['quota', 402],
  ['rate_limit', 429],
  ['context_limit', 413],
]);

function classify({
  errorType,
  errorCode,
  statusCode,
  message,
}: z.infer<typeof sessionError>['data']): AgentOutcome {
  const reason = `copilot: ${message}`;
  // This limit applies to one session, and the next attempt starts a new session.
  if (errorCode === 'session_quota_exceeded') return outcomeOfStatus(null, reason);
  const unreachable = /Could not connect|^Failed to get response/.test(message) ? 503 : null;
  return outcomeOfApiError(STATUSES.get(errorType) ?? statusCode ?? unreachable, reason, { body: errorCode });
}

function reader(): OutputReader {
  let answer = '';
  let failure: AgentOutcome | undefined;
  let lastMessageCallsTools = false;
  const calls = new Map<string, string>();
  return {
    line(raw): AgentEvent[] {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.type) {
        case 'assistant.message':
          lastMessageCallsTools = line.data.toolRequests.length > 0;
          if (!line.data.content) return [];
          answer = line.data.content;
          return [{ type: 'text', text: answer }];
        case 'tool.execution_start': {
          const { toolCallId, toolName: name, arguments: target } = line.data;
          calls.set(toolCallId, `${name} ${target.slice(0, 200)}`);
          return [{ type: 'tool', tool: TOOLS.get(name) ?? 'other', name, target }];
        }
        case 'tool.execution_complete':
          return line.data.error.code === 'denied'
            ? [{ type: 'denied', action: calls.get(line.data.toolCallId) ?? '' }]
            : [];
        case 'session.error':
          failure = classify(line.data);
          return [];
        case 'totals':
          return [
            tokensEvent(
              Object.entries(line.data.modelMetrics).map(([model, { usage }]) => ({ model, ...usage })),
              { wholeSession: true },
            ),
          ];
        case 'result': {
          const failed: AgentOutcome = failure ?? {
            kind: 'failed',
            reason: `copilot exited with status ${line.exitCode}`,
          };
          const ended: AgentOutcome = lastMessageCallsTools ? STOPPED_MID_TOOL : { kind: 'finished' };
          return [{ type: 'outcome', outcome: line.exitCode === 0 ? ended : failed, answer }];
        }
        default:
          return [];
      }
    },
    exit: () => [],
  };
}
