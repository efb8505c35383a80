// The lines that Claude Code prints with `--output-format stream-json`.
import * as z from 'zod';
import {
  addUsage,
  NO_TOKENS,
  NO_USAGE,
  type Tokens,
  type Usage,
} from '../../../../domain/run/spending/usage.ts';
import { lenient } from '../provider.ts';

const { text, count: tokens } = lenient;
const usageSchema = z
  .object({
    input_tokens: tokens,
    output_tokens: tokens,
    cache_creation_input_tokens: tokens,
    cache_read_input_tokens: tokens,
  })
  .transform(
    (usage): Tokens => ({
      inputTokens: usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
      outputTokens: usage.output_tokens,
      cacheReadTokens: usage.cache_read_input_tokens,
      cacheWriteTokens: usage.cache_creation_input_tokens,
    }),
  )
  .catch(NO_TOKENS);
/** The session's tokens so far, including those of subagents. Null if the CLI does not report them. */
const sessionUsageSchema = z
  .record(
    z.string(),
    z.object({
      inputTokens: tokens,
      outputTokens: tokens,
      cacheCreationInputTokens: tokens,
      cacheReadInputTokens: tokens,
    }),
  )
  .refine((models) => Object.keys(models).length > 0)
  .transform((models): Usage | null =>
    Object.values(models)
      .map((model) => ({
        inputTokens: model.inputTokens + model.cacheCreationInputTokens + model.cacheReadInputTokens,
        outputTokens: model.outputTokens,
        costUsd: null,
      }))
      .reduce(addUsage, NO_USAGE),
  )
  .catch(null);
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
  structured_output: z.looseObject({}).nullable().catch(null),
  stop_reason: text,
  terminal_reason: text,
  api_error_status: z.number().nullable().catch(null),
  /** The cost is the whole session's, but `usage` counts only the main agent's tokens since its last result. */
  total_cost_usd: z.number().nullable().catch(null),
  usage: usageSchema,
  modelUsage: sessionUsageSchema,
  permission_denials: z.array(z.object({ tool_name: text, tool_input: toolInput })).catch([]),
});
export const claudeLineSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('assistant'),
    error: text,
    /** Set for a subagent's message. */
    parent_tool_use_id: text,
    message: z.object({
      id: text,
      model: text,
      usage: usageSchema,
      content: z.array(z.object({ type: text, text, name: text, input: toolInput })),
    }),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: text, resetsAt: z.number().nullable().catch(null) }),
  }),
  z.object({ type: z.literal('user'), parent_tool_use_id: text }),
  z.object({
    type: z.literal('system'),
    subtype: text,
    tools: z.array(z.string()).catch([]),
    task_id: text,
    task_type: text,
    description: text,
    is_backgrounded: z.boolean().catch(true),
    status: text,
    patch: z.object({ is_backgrounded: z.boolean().catch(false) }).catch({ is_backgrounded: false }),
  }),
  result,
]);

export type ClaudeLine<Type> = Extract<z.infer<typeof claudeLineSchema>, { type: Type }>;
