// The files in a run's `ledger` folder. Each has one writer at a time, so a team's hosts can exchange them.
import * as z from 'zod';
import { agentCallSchema } from '../../domain/ledger/schema.ts';
import { count, flag, text } from '../../domain/schema.ts';

const record = {
  version: z.literal(1),
  sequence: count,
  taskId: text,
  /** The attempt's number. */
  number: count,
  /** The folder of the attempt or the agent, relative to the run's. */
  folder: text,
};

/** One call of an agent. It is written when the call begins, and again when it ends. */
const callRecordSchema = z.object({
  ...record,
  type: z.literal('call'),
  startedAt: count,
  ended: flag,
  call: agentCallSchema,
});
export type CallRecord = z.infer<typeof callRecordSchema>;

/** How an attempt ended, for each task that it was for. */
const endRecordSchema = z.object({
  ...record,
  type: z.literal('end'),
  durationMs: count,
  commit: text.nullable(),
  handedIn: flag.optional(),
  candidate: count.optional(),
  tasks: z.array(z.object({ taskId: text, outcome: text, cause: text.nullable(), reason: text.nullable() })),
});
export type EndRecord = z.infer<typeof endRecordSchema>;

export const ledgerRecordSchema = z.discriminatedUnion('type', [callRecordSchema, endRecordSchema]);
export type LedgerRecord = CallRecord | EndRecord;

export const fileNameOf = ({ folder, type }: Pick<LedgerRecord, 'folder' | 'type'>): string =>
  `${folder.replaceAll('/', '.')}.${type}.json`;
