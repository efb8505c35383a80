import * as z from 'zod';
import { usageSchema as usage } from '../../run/spending/usage-schema.ts';
import type { AgentOutcome } from '../provider.ts';

const text = z.string();
const count = z.number();
/** Metadata that the vendor requires to be sent back with a part, such as the signature of its reasoning. */
const vendor = z.record(text, z.record(text, z.unknown())).optional();

const part = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text, vendor }),
  z.object({ type: z.literal('reasoning'), text, vendor }),
  /** `input` is the model's raw text, which may not be valid JSON. */
  z.object({ type: z.literal('call'), id: text, name: text, input: text, vendor }),
]);
export type ReplyPart = z.infer<typeof part>;

/** How one request ended. `asks` means that the agent has a question and no user is present to answer. */
export type RequestOutcome =
  AgentOutcome | { kind: 'done' | 'asks' | 'gave_up' | 'stopped' } | { kind: 'at_limit'; reason: string };

const REMINDERS = ['reason', 'edit', 'test', 'empty', 'cut', 'last'] as const;
export type Reminder = (typeof REMINDERS)[number];

/** One version of a file that a tool showed to the model, or that the model wrote. */
const fileView = z.object({
  /** The file's real path, relative to the folder that the file tools may access. */
  path: text,
  digest: text,
  /** For a read: the ranges of lines that were shown in full, from 1 and inclusive. */
  lines: z.object({ ranges: z.array(z.tuple([count, count])), total: count }).optional(),
  /** For an edit: the digest of the version that was edited. */
  editOf: text.optional(),
});
export type FileView = z.infer<typeof fileView>;

/** How one file changed. Without the counts, its contents could not be compared. */
const fileStat = z.object({
  path: text,
  change: z.enum(['created', 'modified', 'deleted']),
  added: count.optional(),
  removed: count.optional(),
});
export type FileStat = z.infer<typeof fileStat>;

/** `lines` are the start of a unified diff, without its file names. `omitted` counts the remaining lines. */
const fileDiff = fileStat.extend({ lines: z.array(text), omitted: count });
export type FileDiff = z.infer<typeof fileDiff>;

/** One run of the project's checks. */
const checkSummary = z.object({
  command: text,
  passed: z.boolean(),
  /** The failed tests, and the files that failed outside any test. */
  failures: z.array(text),
  /** How many tests ran, or 0 if the checks report no single tests. */
  tests: count,
  /** A hash of the exit status and output, without times. Null if the checks did not exit by themselves. */
  digest: text.nullable(),
  /** A hash of the change times of the project's files after the run. */
  fingerprint: text,
});
export type CheckSummary = z.infer<typeof checkSummary>;

/** The checkpoint that undoes a request, and the files that the request changed. `files` may be cut short. */
const undo = z.object({
  checkpoint: text,
  files: z.array(text),
  count,
  /** How each of `files` changed. */
  stats: z.array(fileStat).optional(),
  /** The changed paths that a revert cannot restore. `paths` may be cut short. */
  unsaved: z.object({ paths: z.array(text), count }).optional(),
  /** The files that git does not ignore, to which the request has copied secrets. */
  copiedSecrets: z.array(z.object({ path: text, names: z.array(text) })).optional(),
});
export type CopiedSecrets = NonNullable<RequestUndo['copiedSecrets']>[number];
export type RequestUndo = z.infer<typeof undo>;

const result = z.object({
  type: z.literal('result'),
  /** The index of the call within the last reply. */
  call: count,
  output: text,
  failed: z.boolean(),
  ms: count,
  /**
   * The call's effect: a file changed (`edited`), an edit failed (`missed`), a command or the checks ran, or
   * the request ended.
   */
  effect: z.enum(['edited', 'missed', 'ran', 'tested', 'done', 'gave_up', 'asks']).optional(),
  views: z.array(fileView).optional(),
  /** For the user only: what the call changed, or in a dry run would change. */
  diffs: z.array(fileDiff).optional(),
  /** The call ran a command, and `output` ends with what the command printed. */
  ranCommand: z.boolean().optional(),
  checks: checkSummary.optional(),
  /** Something about the call that the user must be told. */
  notice: text.optional(),
});
export type ToolResult = z.infer<typeof result>;

/** One line of a conversation's transcript, which is an append-only file. */
export const entrySchema = z.discriminatedUnion('type', [
  /** A request with empty text continues the previous request. */
  z.object({ type: z.literal('request'), text }),
  // A reminder. Stored transcripts and `--json` call it a nudge.
  z.object({ type: z.literal('nudge'), kind: z.enum(REMINDERS), text }),
  /** Part of a reply that is still arriving, for viewers only. */
  z.object({ type: z.literal('delta'), text }),
  z.object({ type: z.literal('reply'), parts: z.array(part), usage, ms: count, cut: z.boolean() }),
  /**
   * Written just before a call changes anything, for crash recovery. An edit records the file's expected
   * digest and the call's output.
   */
  z.object({
    type: z.literal('begun'),
    call: count,
    digest: text.optional(),
    output: text.optional(),
    views: z.array(fileView).optional(),
    diffs: z.array(fileDiff).optional(),
    notice: text.optional(),
  }),
  result,
  /** With `writesGit`, confirming the command also lets it write to the repository. */
  z.object({
    type: z.literal('question'),
    call: count,
    text,
    confirms: z.boolean(),
    writesGit: z.boolean().optional(),
  }),
  /** The result of the checks before the request's first change. */
  z.object({ type: z.literal('baseline'), checks: checkSummary }),
  z.object({ type: z.literal('notice'), text }),
  /** The model's context from an interrupted conversation, which this one continues. */
  z.object({ type: z.literal('context'), items: z.array(z.unknown()) }),
  /** Removes all earlier messages from the model's context. */
  z.object({ type: z.literal('clear') }),
  z.object({ type: z.literal('answer'), call: count, text }),
  /** A summary replaces all but the last `kept` turns. */
  z.object({ type: z.literal('summary'), text, kept: count, usage, ms: count }),
  z.object({ type: z.literal('setback'), reason: text, overflow: z.boolean() }),
  z.object({ type: z.literal('checkpoint'), name: text }),
  /** Resets the conversation to its state after the first `to` entries. */
  z.object({ type: z.literal('rewind'), to: count, name: text }),
  z.object({
    type: z.literal('end'),
    outcome: z.custom<RequestOutcome>((value) => z.object({ kind: text }).safeParse(value).success),
    answer: text,
    usage,
    undo: undo.optional(),
  }),
]);
export type TranscriptEntry = z.infer<typeof entrySchema>;
export type RequestEnd = Extract<TranscriptEntry, { type: 'end' }>;
export type Question = Extract<TranscriptEntry, { type: 'question' }>;

export const textOf = (parts: readonly ReplyPart[]): string =>
  parts.flatMap((one) => (one.type === 'text' ? one.text : [])).join('\n');

/** Whether the request ran to its end, rather than being interrupted or stopped at a limit. */
export const ranToCompletion = (end: RequestEnd | null): boolean =>
  !!end && ['done', 'finished', 'gave_up'].includes(end.outcome.kind);

/** The entries that no rewind has undone, each with its index in the transcript. */
export function liveEntries(entries: readonly TranscriptEntry[]): [TranscriptEntry, number][] {
  const live: [TranscriptEntry, number][] = [];
  for (let at = entries.length - 1; at >= 0; at--) {
    const entry = entries[at] as TranscriptEntry;
    if (entry.type === 'rewind') at = Math.min(entry.to, at);
    else live.push([entry, at]);
  }
  return live.reverse();
}
