import * as z from 'zod';
import { PROVIDER_NAMES } from '../agent/provider.ts';
import { PREPARATION_STEPS, RECHECKS } from '../attempt/attempt.ts';
import { ATTEMPT_CLASSES, type TaskRecord, TRIGGERS } from '../attempt/task-record.ts';
import { JOBS, PHASES, type PipelineState } from '../pipeline/pipeline.ts';
import { CATEGORIES, REMEDIES } from '../recovery/playbook.ts';
import { PROOFS } from '../verification/proof.ts';
import { HOOKS } from './hooks.ts';
import type { RunState } from './state.ts';
import { ENDINGS } from './stop-reason.ts';

const keyOf = <Key extends string>(table: Record<Key, unknown>) => z.enum(Object.keys(table) as Key[]);

const text = z.string();
const maybeText = text.nullable();
const count = z.number();
const maybeCount = count.nullable();
const flag = z.boolean();
const planStatus = z.enum(['todo', 'done', 'skipped', 'blocked']);
const provider = z.enum(PROVIDER_NAMES);
const remedy = keyOf(REMEDIES);
const attemptKey = z.object({ runId: text, sequence: count, taskId: text, number: count });
const parts = z.array(z.object({ title: text, notes: text }));

export const usageSchema = z.object({
  inputTokens: count,
  outputTokens: count,
  costUsd: maybeCount,
  unpricedTokens: count.optional(),
});

const budget = z.object({ costUsd: maybeCount, tokens: maybeCount, timeMs: maybeCount });
export const limitsSchema = budget.extend({
  iterations: maybeCount,
  attemptsPerTask: count,
  parallel: count,
});

export const diagnosisSchema = z.object({
  category: z.enum(CATEGORIES),
  confidence: z.enum(['high', 'medium', 'low']),
  summary: text,
  guidance: maybeText,
  question: maybeText,
  clarification: maybeText,
  parts,
});

const record: z.ZodType<TaskRecord> = z.object({
  taskId: text,
  fingerprint: text,
  attempts: count,
  forgiven: count,
  clashes: count,
  contested: z.array(text),
  losses: count.default(0),
  earlier: z.array(attemptKey),
  history: z.array(
    z.object({
      key: attemptKey,
      class: z.enum(ATTEMPT_CLASSES),
      reason: text,
      signature: text,
      tree: maybeText,
      approvable: flag.optional(),
    }),
  ),
  setAside: z.enum(['dead_letter', 'blocked']).nullable(),
  question: maybeText,
  hint: maybeText,
  splittable: flag,
  recheck: z.enum(RECHECKS).nullable(),
  recovery: z.object({
    due: keyOf(TRIGGERS).nullable(),
    tried: z.array(remedy),
    diagnosedAt: count,
    count,
    diagnosis: diagnosisSchema.nullable(),
    failure: maybeText,
    remedy: remedy.nullable(),
  }),
});

const phase = keyOf(PHASES);
const ending = z.object({ reason: keyOf(ENDINGS), message: text, next: text });

const pipeline: z.ZodType<PipelineState> = z.object({
  id: text,
  job: z.enum(JOBS),
  route: z.array(phase),
  phase,
  log: z.array(z.object({ phase, at: count, usage: usageSchema })),
  fixRoundsLeft: count,
  refillsLeft: count,
  approved: phase.nullable(),
  force: flag,
  unfinished: ending.nullable(),
  review: z.object({ commit: text, p1: count, findings: count, failed: z.array(text) }).nullable(),
  delivery: z.object({ urls: z.array(text), message: text, next: text }).nullable(),
});

const runState: z.ZodType<RunState> = z.object({
  version: z.literal(1),
  runId: text,
  startedAt: count,
  providers: z.array(provider),
  reviewer: provider.nullable(),
  reviewEach: flag,
  preludes: z.array(z.enum(PREPARATION_STEPS)),
  autonomous: flag,
  diagnoses: flag,
  hooks: z.array(keyOf(HOOKS)),
  notifies: flag,
  limits: limitsSchema,
  clock: z.object({ spentMs: count, since: maybeCount }),
  sequence: count,
  iterations: count,
  landed: count,
  tasksDone: count,
  fruitless: count,
  usage: usageSchema,
  counts: z.object({ total: count, done: count, skipped: count, blocked: count }).nullable(),
  active: z.array(
    z.object({
      role: z.enum(['build', 'diagnose']),
      key: attemptKey,
      slot: count,
      origin: text,
      allowance: budget,
      provider,
      title: text,
      companions: z.array(text),
      since: count,
      released: flag,
    }),
  ),
  queue: z.array(
    z.object({
      sequence: count,
      taskId: text,
      stay: count,
      origin: text,
      tree: maybeText,
      turn: flag,
      placement: z.object({ onto: text, tree: maybeText, commit: text, conflicts: z.array(text) }).nullable(),
    }),
  ),
  records: z.array(record),
  edits: z.array(
    z.union([
      z.object({ taskId: text, status: planStatus }),
      z.object({ taskId: text, parts }),
      z.object({ taskId: text, clarification: text }),
    ]),
  ),
  project: z.object({ check: z.enum(['none', 'green', 'red']), checkedAt: maybeText }),
  undelivered: maybeText,
  holds: z.array(z.object({ provider, until: maybeCount, since: count, times: count, reason: text })),
  deaths: z.array(text),
  flaky: z.array(text),
  paused: flag,
  stopping: flag,
  pipeline: pipeline.nullable(),
  halt: ending.nullable(),
  ending: ending.nullable(),
});

/** The last known state of a checkout's run, for reading without the engine and for the next run to start from. */
export const snapshotSchema = z.object({
  version: z.literal(1),
  revision: count,
  updatedAt: count,
  state: runState,
  /** Hooks or notices are still to run for what it shows. */
  announcing: flag,
  /** Of the documents that `tasks` was read from. */
  planDigest: text,
  /** The plan as it stands on the run's branch. */
  tasks: z.array(
    z.object({
      id: text,
      title: text,
      status: planStatus,
      blocker: text.nullable(),
      attempts: count,
      proof: keyOf(PROOFS).nullable(),
    }),
  ),
});

export type Snapshot = z.infer<typeof snapshotSchema>;
export type TaskSummary = Snapshot['tasks'][number];
