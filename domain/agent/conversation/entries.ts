import * as z from 'zod';
import type { AgentOutcome } from '../provider.ts';

const text = z.string();
const count = z.number();
const usage = z.object({ inputTokens: count, outputTokens: count, costUsd: count.nullable() });
/** What a vendor wants back with a part, such as the signature of its reasoning. */
const vendor = z.record(text, z.record(text, z.unknown())).optional();

const part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text, vendor }),
  z.object({ type: z.literal('reasoning'), text, vendor }),
  /** `input` is as the model wrote it, JSON or not. */
  z.object({ type: z.literal('call'), id: text, name: text, input: text, vendor }),
]);
export type ReplyPart = z.infer<typeof part>;

/** How the work on one request ended. `asks`: it has a question, and nobody is there. */
export type RequestOutcome =
  AgentOutcome | { kind: 'done' | 'asks' | 'gave_up' | 'stopped' } | { kind: 'at_limit'; reason: string };

const NUDGES = ['reason', 'edit', 'test', 'empty', 'cut', 'last'] as const;
export type Reminder = (typeof NUDGES)[number];

const result = z.object({
  type: z.literal('result'),
  /** Which of the last reply's calls it is of. */
  call: count,
  output: text,
  failed: z.boolean(),
  ms: count,
  /** What it means for the work: a file has changed, a command or the checks were run, or the work is over. */
  effect: z.enum(['edited', 'missed', 'ran', 'tested', 'done', 'gave_up', 'asks']).optional(),
});
export type ToolResult = z.infer<typeof result>;

/** A conversation is a file of these, one to a line, that is only ever added to. */
export const entrySchema = z.discriminatedUnion('type', [
  /** With no text, the work goes on where it ended. */
  z.object({ type: z.literal('request'), text }),
  z.object({ type: z.literal('nudge'), kind: z.enum(NUDGES), text }),
  /** Part of a reply that is still arriving, for viewers only. */
  z.object({ type: z.literal('delta'), text }),
  z.object({ type: z.literal('reply'), parts: z.array(part), usage, ms: count, cut: z.boolean() }),
  /** A call is about to change something. An edit gives the file's digest to be, and what it will say. */
  z.object({ type: z.literal('begun'), call: count, digest: text.optional(), output: text.optional() }),
  result,
  z.object({ type: z.literal('question'), call: count, text, confirms: z.boolean() }),
  z.object({ type: z.literal('answer'), call: count, text }),
  /** It stands for all but the last `kept` turns. */
  z.object({ type: z.literal('summary'), text, kept: count, usage, ms: count }),
  z.object({ type: z.literal('setback'), reason: text, overflow: z.boolean() }),
  z.object({ type: z.literal('checkpoint'), name: text }),
  /** The conversation is again what it was when the file had so many entries. */
  z.object({ type: z.literal('rewind'), to: count, name: text }),
  z.object({
    type: z.literal('end'),
    outcome: z.custom<RequestOutcome>((value) => z.object({ kind: text }).safeParse(value).success),
    answer: text,
    usage,
  }),
]);
export type TranscriptEntry = z.infer<typeof entrySchema>;
export type RequestEnd = Extract<TranscriptEntry, { type: 'end' }>;
export type Question = Extract<TranscriptEntry, { type: 'question' }>;

export const textOf = (parts: readonly ReplyPart[]): string =>
  parts.flatMap((one) => (one.type === 'text' ? one.text : [])).join('\n');

/** The request has had its answer, and was not cut short. */
export const isSettled = (end: RequestEnd | null): boolean =>
  !!end && ['done', 'finished', 'gave_up'].includes(end.outcome.kind);
