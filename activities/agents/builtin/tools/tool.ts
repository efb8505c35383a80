import * as z from 'zod';
import type { Question, ToolResult } from '../../../../domain/agent/conversation/entries.ts';
import type { ConversationSpec } from '../../../../domain/agent/conversation/spec.ts';
import type { ToolCall } from '../../../../domain/agent/conversation/state.ts';
import type { ConversationJob } from '../conversation.ts';
import type { FileScope } from './files/access.ts';

export const OUTPUT_CHARACTERS = 24_000;

/** An error whose message is shown to the model. The message should say what to do next. */
export class ToolError extends Error {}

/** The context of one tool call. */
export interface ToolContext extends ConversationJob {
  spec: ConversationSpec;
  area: FileScope;
  call: ToolCall;
  /**
   * `at` is the index of the turn's reply in the transcript, and `index` is the call's index within the turn.
   */
  at: number;
  index: number;
}

export type ToolOutput = Pick<
  ToolResult,
  'output' | 'effect' | 'views' | 'notice' | 'diffs' | 'ranCommand' | 'checks'
> & { failed?: boolean };
export type ToolAnswer = string | ToolOutput | { ask: Pick<Question, 'text' | 'confirms' | 'writesGit'> };

export interface Tool {
  description: string;
  schema: z.ZodObject;
  run(input: unknown, ctx: ToolContext): Promise<ToolAnswer> | ToolAnswer;
}

export function tool<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: (input: z.infer<z.ZodObject<Shape>>, ctx: ToolContext) => Promise<ToolAnswer> | ToolAnswer,
): Tool {
  return { description, schema: z.object(shape), run };
}

export const path = z.string().min(1).describe('A file of the project');
/** An optional integer argument. It accepts numeric strings, which smaller models often send. */
export const optionalInt = (least: number, most: number): z.ZodOptional<z.ZodCoercedNumber> =>
  z.coerce.number().int().min(least).max(most).optional();

/** How many of these lines fit in the output limit. */
export function linesThatFit(lines: readonly string[]): number {
  let size = 0;
  const over = lines.findIndex((line) => {
    size += line.length + 1;
    return size > OUTPUT_CHARACTERS;
  });
  return over < 0 ? lines.length : over;
}

/** Joins as many lines as fit in the output limit, followed by advice on how to get the rest. */
export function limitOutput(lines: readonly string[], advice: (shown: number) => string): string {
  const shown = linesThatFit(lines);
  return [...lines.slice(0, shown), ...(shown < lines.length ? [`[${advice(shown)}]`] : [])].join('\n');
}
