import * as z from 'zod';
import { ENDINGS, type EndReason } from './ending.ts';
import type { RunState } from './run-state.ts';

const text = z.string();
const count = z.number();
const planStatus = z.enum(['todo', 'done', 'skipped', 'blocked']);
const attemptKey = z.object({ runId: text, sequence: count, taskId: text, number: count });

export const usageSchema = z.object({ inputTokens: count, outputTokens: count, costUsd: count.nullable() });

const runState: z.ZodType<RunState> = z.object({
  version: z.literal(1),
  runId: text,
  startedAt: count,
  limits: z.object({ iterations: count.nullable(), attemptsPerTask: count }),
  sequence: count,
  iterations: count,
  landed: count,
  tasksDone: count,
  fruitless: count,
  usage: usageSchema,
  counts: z.object({ total: count, done: count, skipped: count, blocked: count }).nullable(),
  active: z.object({ key: attemptKey, title: text, companions: z.array(text), since: count }).nullable(),
  records: z.array(
    z.object({
      taskId: text,
      fingerprint: text,
      attempts: count,
      forgiven: count,
      earlier: z.array(attemptKey),
      lastFailure: text.nullable(),
      setAside: z.enum(['dead_letter', 'blocked']).nullable(),
      hint: text.nullable(),
    }),
  ),
  marks: z.array(z.object({ taskId: text, status: planStatus })),
  project: z.object({ check: z.enum(['none', 'green', 'red']), checkedAt: text.nullable() }),
  undelivered: text.nullable(),
  busy: z.object({ since: count, until: count, times: count, reason: text }).nullable(),
  paused: z.boolean(),
  stopping: z.boolean(),
  ending: z
    .object({ reason: z.enum(Object.keys(ENDINGS) as EndReason[]), message: text, next: text })
    .nullable(),
});

/** The last known state of a checkout's run, for reading without the engine and for the next run to start from. */
export const snapshotSchema = z.object({
  version: z.literal(1),
  revision: count,
  updatedAt: count,
  state: runState,
  /** Of the documents that `tasks` was read from. */
  planDigest: text,
  /** The plan as it stands on the run's branch. */
  tasks: z.array(
    z.object({ id: text, title: text, status: planStatus, blocker: text.nullable(), attempts: count }),
  ),
});

export type Snapshot = z.infer<typeof snapshotSchema>;
export type TaskSummary = Snapshot['tasks'][number];
