import * as z from 'zod';
import type { AgentEvent, AgentOutcome, ToolKind } from '../../../../domain/agent/provider.ts';
import { OUTPUT_CUT, STOPPED_MID_TOOL } from '../../../../domain/agent/unfinished.ts';
import { addTokens, addUsage, NO_TOKENS, NO_USAGE } from '../../../../domain/run/spending/usage.ts';
import { outcomeOfApiError, timeOfRetryAfter } from '../api-errors.ts';
import { lenient, type OutputReader, option, type Provider, parseJsonLine } from '../provider.ts';
import { OPENCODE_FILES } from '../user-files.ts';
import { opencodeKeys } from './keys.ts';

const { text, count, status } = lenient;
const failure = z.object({
  name: text,
  data: z.object({
    message: text,
    statusCode: status,
    isRetryable: z.boolean().catch(true),
    responseBody: text,
    responseHeaders: z.object({ 'retry-after': text }).optional().catch(undefined),
  }),
});
const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), part: z.object({ text }) }),
  z.object({
    type: z.literal('tool_use'),
    part: z.object({
      tool: text,
      state: z.object({
        error: text,
        input: z
          .object({ filePath: text, command: text, pattern: text, url: text })
          .transform((given) => Object.values(given).find(Boolean) ?? '')
          .catch(''),
      }),
    }),
  }),
  z.object({
    type: z.literal('step_finish'),
    part: z.object({
      reason: text,
      cost: count,
      tokens: z
        .object({
          input: count,
          output: count,
          reasoning: count,
          cache: z.object({ read: count, write: count }).catch({ read: 0, write: 0 }),
        })
        .transform(({ input, output, reasoning, cache }) => ({
          inputTokens: input + cache.read + cache.write,
          outputTokens: output + reasoning,
          cacheReadTokens: cache.read,
          cacheWriteTokens: cache.write,
        }))
        .catch(NO_TOKENS),
    }),
  }),
  z.object({ type: z.literal('error'), error: failure }),
]);

const TOOLS = new Map<string, ToolKind>([
  ...['read', 'grep', 'glob'].map((name) => [name, 'read'] as const),
  ...['write', 'edit', 'apply_patch'].map((name) => [name, 'write'] as const),
  ['bash', 'bash'],
]);

// Permission rules for an opencode agent that ralph defines. They follow the user's rules, and the last
// matching rule wins.
const READ_ONLY_RULES = { '*': 'deny', read: 'allow', grep: 'allow', glob: 'allow' };
/**
 * Keeps the user's denials, and allows what opencode would otherwise ask about. `*_*` denies MCP tools, whose
 * names contain `_`.
 */
const buildRules = (outside: string): object => ({
  '*_*': 'deny',
  question: 'deny',
  doom_loop: 'allow',
  external_directory: outside,
});
const PERMISSIONS = {
  read: READ_ONLY_RULES,
  research: { ...READ_ONLY_RULES, websearch: 'allow' },
  build: buildRules('deny'),
  confined: buildRules('allow'),
  all: { '*': 'allow' },
};

export const opencode: Provider = {
  program: {
    name: 'opencode',
    install: 'npm install -g opencode-ai',
    tested: '1.19.5',
    ...OPENCODE_FILES,
  },
  reports: { tokens: true, cost: true },
  offers: { effort: true, turns: false },
  keys: ({ model, baseUrl }) => opencodeKeys(baseUrl ? 'openai' : model?.split('/')[0]),
  instructionFiles: ['AGENTS.md', 'CLAUDE.md', 'CONTEXT.md', '.opencode', 'opencode.json', 'opencode.jsonc'],
  sessions: { idField: 'sessionID' },
  invoke({ command, model, effort, baseUrl, bypassPermissions }, { readOnly, web, cwd, confined, resume }) {
    const ralph = {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: baseUrl, apiKey: '{env:OPENAI_API_KEY}' },
      models: { [model ?? '']: { variants: effort ? { [effort]: { reasoningEffort: effort } } : {} } },
    };
    const permission =
      PERMISSIONS[
        web ? 'research' : readOnly ? 'read' : bypassPermissions ? 'all' : confined ? 'confined' : 'build'
      ];
    const config = {
      agent: { ralph: { mode: 'primary', permission } },
      ...(baseUrl && { provider: { ralph } }),
    };
    return {
      argv: [
        // --title stops opencode from calling a model to generate a session title.
        command,
        'run',
        '--format',
        'json',
        '--title',
        'ralph',
        '--dir',
        cwd,
        '--agent',
        'ralph',
        '--auto',
        '--print-logs',
        '--log-level',
        'ERROR',
        ...option('--model', baseUrl ? `ralph/${model}` : model),
        ...option('--variant', effort),
        ...option('--session', resume),
      ],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: '1',
        OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      },
    };
  },
  reader,
};

/** The session's outcome, by the reason for which its last step ended. */
const STEP_OUTCOMES = new Map<string, AgentOutcome>([
  ['stop', { kind: 'finished' }],
  ['tool-calls', STOPPED_MID_TOOL],
  ['length', OUTPUT_CUT],
]);

function reader(): OutputReader {
  let usage = NO_USAGE;
  let used = NO_TOKENS;
  let answer = '';
  let outcome: AgentOutcome | undefined;
  return {
    line(raw): AgentEvent[] {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.type) {
        case 'text':
          answer = line.part.text;
          return [{ type: 'text', text: answer }];
        case 'tool_use': {
          const { tool: name, state } = line.part;
          const used: AgentEvent = {
            type: 'tool',
            tool: TOOLS.get(name) ?? 'other',
            name,
            target: state.input,
          };
          const denied = /^The user (?:rejected permission|has specified a rule)/.test(state.error);
          return denied ? [used, { type: 'denied', action: `${name} ${state.input}` }] : [used];
        }
        case 'step_finish': {
          const { reason, tokens, cost } = line.part;
          // opencode reports a cost of 0 when it does not know the model's price.
          usage = addUsage(usage, { ...tokens, costUsd: cost || null });
          used = addTokens(used, tokens);
          outcome = STEP_OUTCOMES.get(reason) ?? {
            kind: 'failed',
            reason: `opencode ended early: ${reason}`,
          };
          return [{ type: 'usage', usage, models: [{ model: null, ...used }] }];
        }
        case 'error':
          outcome = classify(line.error);
          return [];
        default:
          return [];
      }
    },
    errorLine(raw) {
      const [, message] = /message="stream error".* error\.error="(.{1,300}?)"/.exec(raw) ?? [];
      if (!message) return [];
      const cause = /limit/i.test(message) ? 'limit' : 'outage';
      return [
        { type: 'retrying', outcome: { kind: 'busy', cause, reason: `opencode: ${message}`, retryAt: null } },
      ];
    },
    // opencode has no closing event, so report the outcome when it exits.
    exit: () => (outcome ? [{ type: 'outcome', outcome, answer }] : []),
  };
}

/** The HTTP status that has the same meaning as an error without a status. */
function impliedStatus({ name, data: { message, isRetryable } }: z.infer<typeof failure>): number | null {
  if (name === 'ProviderAuthError') return 401;
  if (name === 'ContextOverflowError') return 413;
  if (/too_many_requests|rate.limit/i.test(message)) return 429;
  if (name === 'APIError') return isRetryable ? 503 : null;
  return /overloaded|exhausted|unavailable/i.test(message) ? 503 : null;
}

function classify(error: z.infer<typeof failure>): AgentOutcome {
  if (error.name === 'MessageOutputLengthError') return OUTPUT_CUT;
  const { message, statusCode, responseHeaders, responseBody } = error.data;
  return outcomeOfApiError(statusCode ?? impliedStatus(error), `opencode: ${message}`, {
    retryAt: timeOfRetryAfter(responseHeaders?.['retry-after']),
    body: responseBody,
  });
}
