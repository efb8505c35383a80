import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import type { AgentEvent, AgentOutcome, ToolKind } from '../../../domain/agent/provider.ts';
import { STOPPED_MID_TOOL, turnLimitHit } from '../../../domain/agent/unfinished.ts';
import type { ModelTokens } from '../../../domain/run/spending/usage.ts';
import { merge } from '../../../workspace/config/settings.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { namesIn } from '../../../workspace/paths.ts';
import { outcomeOfApiError, type StatusTable, statusIn } from './api-errors.ts';
import { lenient, type OutputReader, option, type Provider, parseJsonLine, tokensEvent } from './provider.ts';
import { GEMINI_FILES } from './user-files.ts';

const { text, count } = lenient;
const error = z.object({ type: text, message: text }).catch({ type: '', message: '' });
/** `output_tokens` leaves out the model's thinking, which is billed as output and is part of `total_tokens`. */
const tokens = z.object({ total_tokens: count, input_tokens: count, output_tokens: count, cached: count });
const statsSchema = tokens
  .extend({ models: z.record(z.string(), tokens).catch({}) })
  .transform(({ models, ...all }): ModelTokens[] => {
    const byModel = Object.entries(models);
    return (byModel.length > 0 ? byModel : [[null, all] as const]).map(([model, used]) => ({
      model,
      inputTokens: used.input_tokens,
      outputTokens: Math.max(used.output_tokens, used.total_tokens - used.input_tokens),
      cacheReadTokens: used.cached,
      cacheWriteTokens: 0,
    }));
  })
  .catch([]);
const lineSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), role: text, content: text }),
  z.object({
    type: z.literal('tool_use'),
    tool_name: text,
    parameters: z
      .object({ file_path: text, command: text, pattern: text, dir_path: text, query: text })
      .transform((given) => Object.values(given).find(Boolean) ?? '')
      .catch(''),
  }),
  z.object({ type: z.literal('tool_result'), error }),
  z.object({ type: z.literal('error'), message: text }),
  z.object({
    type: z.literal('result'),
    status: text,
    error,
    stats: statsSchema,
  }),
]);

const READ_ONLY_TOOLS = ['read_file', 'glob', 'grep_search', 'list_directory'];
const TOOLS = new Map<string, ToolKind>([
  ...READ_ONLY_TOOLS.map((name) => [name, 'read'] as const),
  ['write_file', 'write'],
  ['replace', 'write'],
  ['run_shell_command', 'bash'],
]);

const SETTINGS = 'settings.json';
/** Gemini keeps its sessions in this folder, which must outlast the temporary home. */
const SESSIONS = 'tmp';
const API_KEY_AUTH = { security: { auth: { selectedType: 'gemini-api-key' } } };

const rule = (toolName: string | string[], decision: string, priority: number): string =>
  `[[rule]]\ntoolName = ${JSON.stringify(toolName)}\ndecision = "${decision}"\npriority = ${priority}\n`;

export const gemini: Provider = {
  program: {
    name: 'gemini',
    install: 'npm install -g @google/gemini-cli',
    tested: '0.72.0',
    ...GEMINI_FILES,
  },
  reports: { tokens: true, cost: false },
  modelAliases: /^(?:auto(?:-.+)?|pro|flash(?:-lite)?)$/,
  offers: { effort: false, turns: true },
  keys: () => ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  instructionFiles: ['GEMINI.md', '.gemini'],
  // When Gemini is stopped, it takes the prompt and all the work on it out of its session. A limit leaves them in.
  sessions: { idField: 'session_id' },
  invoke(
    { command, model, maxTurns, baseUrl, apiKey, bypassPermissions },
    { readOnly, web, scratch, confined, resume },
  ) {
    const policy = join(scratch, 'policy.toml');
    const [userFolder, scratchFolder] = [
      join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini'),
      join(scratch, '.gemini'),
    ];
    const mode = readOnly ? 'default' : bypassPermissions || confined ? 'yolo' : 'auto_edit';
    const userSettings = z
      .looseObject({})
      .catch({})
      .parse(parse(readIfPresent(join(userFolder, SETTINGS))?.toString() ?? ''));
    const settings = [
      process.env.GEMINI_API_KEY ? API_KEY_AUTH : {},
      // Leave long waits to the workflow. By default the CLI retries for four minutes.
      { general: { maxAttempts: 2 } },
      userSettings,
      apiKey ? API_KEY_AUTH : {},
      { general: { enableAutoUpdate: false }, ...(maxTurns && { model: { maxSessionTurns: maxTurns } }) },
    ].reduce(merge, {});
    const shared = [...new Set([...namesIn(userFolder), SESSIONS])].filter((name) => name !== SETTINGS);
    return {
      argv: [
        command,
        '--output-format',
        'stream-json',
        '--skip-trust',
        ...option('--resume', resume),
        ...option('--model', model),
        '--approval-mode',
        mode,
        '--policy',
        policy,
        // Passing any --policy disables the user's default policies, so pass those too.
        ...option('--policy', shared.includes('policies') ? join(userFolder, 'policies') : null),
      ],
      // Gemini has no flag for settings, so it gets a temporary home with ralph's settings and links to the
      // user's other files.
      env: { GEMINI_CLI_HOME: scratch, ...(baseUrl && { GOOGLE_GEMINI_BASE_URL: baseUrl }) },
      folders: [join(userFolder, SESSIONS)],
      links: Object.fromEntries(shared.map((name) => [join(scratchFolder, name), join(userFolder, name)])),
      files: {
        [join(scratchFolder, SETTINGS)]: JSON.stringify(settings),
        // Use a policy rather than plan mode, because the model can leave plan mode.
        [policy]: readOnly
          ? rule('*', 'deny', 998) +
            rule([...READ_ONLY_TOOLS, ...(web ? ['google_web_search'] : [])], 'allow', 999)
          : rule('run_shell_command', 'allow', 100),
      },
    };
  },
  reader,
};

function reader(): OutputReader {
  let pendingText = '';
  let failure: z.infer<typeof error> | undefined;
  /** Gemini reports success even when it stops the model itself. */
  let unfinished: AgentOutcome | undefined;
  let lastCall = '';
  const textEvents = (): AgentEvent[] => (pendingText ? [{ type: 'text', text: pendingText }] : []);
  return {
    line(raw): AgentEvent[] {
      const line = parseJsonLine(lineSchema, raw);
      switch (line?.type) {
        case 'message':
          if (line.role !== 'assistant') return [];
          pendingText += line.content;
          unfinished = undefined;
          return [];
        case 'error':
          if (line.message.startsWith('Loop detected'))
            unfinished = { kind: 'failed', reason: 'gemini stopped the agent for repeating itself' };
          return [];
        case 'tool_use': {
          const { tool_name: name, parameters: target } = line;
          lastCall = `${name} ${target}`;
          unfinished = STOPPED_MID_TOOL;
          const before = textEvents();
          pendingText = '';
          return [...before, { type: 'tool', tool: TOOLS.get(name) ?? 'other', name, target }];
        }
        case 'tool_result':
          if (unfinished === STOPPED_MID_TOOL) unfinished = undefined;
          return line.error.type === 'policy_violation' ? [{ type: 'denied', action: lastCall }] : [];
        case 'result': {
          const events: AgentEvent[] = [...textEvents(), tokensEvent(line.stats)];
          if (line.status === 'success')
            return [
              ...events,
              { type: 'outcome', outcome: unfinished ?? { kind: 'finished' }, answer: pendingText },
            ];
          failure = line.error;
          return events;
        }
        default:
          return [];
      }
    },
    exit: (exitCode) =>
      failure === undefined
        ? []
        : [{ type: 'outcome', outcome: classify(failure, exitCode), answer: pendingText }],
  };
}

/** Gemini's own error types and messages, each with the HTTP status that has the same meaning. */
const MESSAGES: StatusTable = [
  [/^(?:FatalAuthentication|Unauthorized|ValidationRequired|AccountSuspended)Error/, 401],
  [/^ModelNotFoundError/, 404],
  [/^(?:Terminal|Retryable)QuotaError|exhausted your|capacity exceeded|Suggested retry after/i, 429],
  [/request a quota increase|Possible quota limitations/, 429],
  [/fetch failed|\b(?:ECONNRESET|ECONNREFUSED|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EPIPE)\b/, 503],
];

/**
 * Classifies a failure. After a failed request Gemini exits with the HTTP status, of which an exit code keeps
 * only the low byte.
 */
function classify({ type, message }: z.infer<typeof error>, exitCode: number): AgentOutcome {
  if (type === 'FatalTurnLimitedError') return turnLimitHit(null);
  const stated = message.startsWith('[API Error') && exitCode >= 144 ? exitCode + 256 : null;
  const status = statusIn(MESSAGES, `${type} ${message}`) ?? stated;
  return outcomeOfApiError(status, `gemini: ${message.split('\n')[0]}`, { body: message });
}
