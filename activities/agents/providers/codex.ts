import { join } from 'node:path';
import * as z from 'zod';
import type { AgentEvent, AgentOutcome, BackgroundTask } from '../../../domain/agent/provider.ts';
import { OUTPUT_CUT } from '../../../domain/agent/unfinished.ts';
import { outcomeOfApiError, type StatusTable, statusIn, timeAfterWait } from './api-errors.ts';
import {
  jsonSchemaText,
  lenient,
  type OutputReader,
  option,
  type Provider,
  parseJsonLine,
  tokensEvent,
} from './provider.ts';
import { CODEX_FILES, configuredCodexModel } from './user-files.ts';

const { text, count: tokens } = lenient;
const item = z.object({
  id: text,
  status: text,
  type: text,
  text,
  command: text,
  changes: z.array(z.object({ path: text })).catch([]),
});
const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('item.started'), item }),
  z.object({ type: z.literal('item.completed'), item }),
  z.object({
    type: z.literal('turn.completed'),
    usage: z.object({
      input_tokens: tokens,
      cached_input_tokens: tokens,
      cache_write_input_tokens: tokens,
      output_tokens: tokens,
    }),
  }),
  z.object({ type: z.literal('error'), message: text }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: text }) }),
]);

const setting = (key: string, value: string | number | boolean): string[] => [
  '-c',
  `${key}=${JSON.stringify(value)}`,
];

/** What the tested version uses if nothing names a model. */
const DEFAULT_MODEL = 'gpt-6.3-astra';

const PERMISSIONS = {
  read: ['--sandbox', 'read-only'],
  confined: ['--sandbox', 'danger-full-access'],
  // Enable the network, or Codex's sandbox blocks installs and even a test's loopback server.
  build: ['--sandbox', 'workspace-write', ...setting('sandbox_workspace_write.network_access', true)],
  all: ['--dangerously-bypass-approvals-and-sandbox'],
};

const schemaFile = (scratch: string): string => join(scratch, 'answer-schema.json');

/** Codex sends the schema in OpenAI's strict mode, which requires every property. Optional ones must allow null. */
const strictSchemaText = (schema: z.ZodType): string =>
  jsonSchemaText(schema, {
    override({ jsonSchema }) {
      if (jsonSchema.properties) jsonSchema.required = Object.keys(jsonSchema.properties);
    },
  });

export const codex: Provider = {
  program: {
    name: 'codex',
    install: 'npm install -g @openai/codex',
    tested: '0.177.4',
    ...CODEX_FILES,
  },
  offers: { effort: true, turns: false },
  keys: ({ baseUrl }) =>
    baseUrl ? ['OPENAI_API_KEY', 'CODEX_API_KEY'] : ['CODEX_API_KEY', 'OPENAI_API_KEY'],
  instructionFiles: ['.codex'],
  reports: { tokens: true, cost: false },
  defaultModel: () => configuredCodexModel() ?? DEFAULT_MODEL,
  sessions: { idField: 'thread_id' },
  invoke: (
    { command, model, effort, baseUrl, bypassPermissions },
    { builds, readOnly, web, confined, scratch, answerSchema, resume },
  ) => ({
    argv: [
      command,
      'exec',
      '--json',
      ...option('--model', model),
      ...PERMISSIONS[confined ? 'confined' : readOnly ? 'read' : bypassPermissions ? 'all' : 'build'],
      // The building agent can edit AGENTS.md, so a reviewer must not load it.
      ...(builds ? [] : setting('project_doc_max_bytes', 0)),
      ...option('--output-schema', answerSchema ? schemaFile(scratch) : null),
      ...(effort ? setting('model_reasoning_effort', effort) : []),
      ...(web ? setting('web_search', 'live') : []),
      // A login shell would replace the PATH, and with it the user's virtualenv or Node version.
      ...setting('allow_login_shell', false),
      ...(baseUrl === null
        ? []
        : [
            ...setting('model_provider', 'ralph'),
            ...setting('model_providers.ralph.name', 'ralph'),
            ...setting('model_providers.ralph.base_url', baseUrl),
            ...setting('model_providers.ralph.env_key', 'OPENAI_API_KEY'),
            ...setting('model_providers.ralph.wire_api', 'responses'),
          ]),
      ...option('resume', resume),
      '-',
    ],
    env: {},
    files: answerSchema && { [schemaFile(scratch)]: strictSchemaText(answerSchema) },
  }),
  reader,
};

function reader(): OutputReader {
  let answer = '';
  // A command keeps running after its tool call returns, and Codex ends the turn without waiting for it.
  const running = new Map<string, BackgroundTask>();
  return {
    line(raw): AgentEvent[] {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.type) {
        case 'item.started':
          if (line.item.type !== 'command_execution') return [];
          running.set(line.item.id, { kind: 'command', description: line.item.command });
          return [{ type: 'tool', tool: 'bash', name: 'shell', target: line.item.command }];
        case 'item.completed':
          if (line.item.status !== 'in_progress') running.delete(line.item.id);
          if (line.item.type !== 'agent_message') {
            return line.item.changes.map(({ path }) => ({
              type: 'tool',
              tool: 'write',
              name: 'edit',
              target: path,
            }));
          }
          answer = line.item.text;
          return [{ type: 'text', text: answer }];
        case 'turn.completed': {
          const used = {
            model: null,
            inputTokens: line.usage.input_tokens,
            outputTokens: line.usage.output_tokens,
            cacheReadTokens: line.usage.cached_input_tokens,
            cacheWriteTokens: line.usage.cache_write_input_tokens,
          };
          return [
            tokensEvent([used], { wholeSession: true }),
            { type: 'outcome', outcome: { kind: 'finished' }, answer, openTasks: [...running.values()] },
          ];
        }
        case 'error': {
          const outcome = line.message.startsWith('Reconnecting') ? classify(line.message) : undefined;
          return outcome?.kind === 'busy' ? [{ type: 'retrying', outcome }] : [];
        }
        case 'turn.failed':
          return [{ type: 'outcome', outcome: classify(line.error.message), answer }];
        default:
          return [];
      }
    },
    exit: () => [],
  };
}

/** Codex's own messages, each with the HTTP status that has the same meaning. */
const MESSAGES: StatusTable = [
  [/Incomplete response returned, reason: content_filter/, 400],
  [/^Quota exceeded|workspace is out of credits/, 402],
  [/^Missing environment variable|access token could not be refreshed|^Not logged in|login is required/, 401],
  [/hit your usage limit|rate limit (?:exceeded|reached)/i, 429],
  [/model is at capacity|capacity is unavailable|experiencing high demand/, 503],
  [/stream disconnected|waiting for network|^request timed out/, 503],
  [/^Connection failed|^Error while reading the server response/, 503],
];

/** Classifies a failed turn by its message, because Codex gives no error code. */
function classify(message: string): AgentOutcome {
  if (/Incomplete response returned, reason: max_output_tokens/.test(message)) return OUTPUT_CUT;
  const stated = Number(/\bstatus:? (\d{3})\b/.exec(message)?.[1]) || null;
  return outcomeOfApiError(statusIn(MESSAGES, message) ?? stated, `codex: ${message}`, {
    retryAt: resetTime(message, new Date()),
  });
}

/**
 * Parses the reset time from "try again at Jan 3rd, 2027 6:17 AM", "at 10:58 PM" (today) or "in 2 days 17
 * hours". Times are in this machine's time zone.
 */
export function resetTime(message: string, now: Date): number | null {
  const [, day = now.toDateString(), time] =
    /try again at (?:(\w{3} \d\d?\w\w, \d{4}) )?(\d\d?:\d\d [AP]M)/i.exec(message) ?? [];
  // The message omits seconds, so add a minute to be sure that the limit has reset.
  if (!time) return timeAfterWait(message, now.getTime());
  return Date.parse(`${day.replace(/(?<=\d)[a-z]{2},/, ',')} ${time}`) + 60_000 || null;
}
