import * as z from 'zod';
import { ATTEMPT_CLASSES } from '../attempt/task-record.ts';
import { PHASES, type PhaseName } from '../pipeline/pipeline.ts';
import { CATEGORIES, REMEDIES, type Remedy } from '../recovery/playbook.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { CHECK_KINDS, CHECK_PURPOSES } from '../verification/checks/project-check.ts';
import { PROOFS, type Proof } from '../verification/proof.ts';
import { reviewSchema } from '../verification/review/review.ts';

const text = z.string();
const count = z.number();
const taskId = text.nullable();

const stopFields = { reason: text, message: text, next: text, exitCode: count };

function event<Name extends string, Shape extends z.ZodRawShape>(name: Name, meaning: string, shape: Shape) {
  return z.object({ event: z.literal(name), ...shape }).describe(meaning);
}

/**
 * The events that a run reports. `--json` prints one per line. The names and values are documented and must
 * not change, so some differ from the code's terms: `seated` is a worker lease, `clashed` a conflict and
 * `outrun` a stale base.
 */
export const runEventSchema = z.discriminatedUnion('event', [
  event('started', 'The run has begun.', {
    spec: text,
    tasks: count,
    harness: text,
    model: text.nullable(),
    branch: text,
    workflowId: text,
  }),
  event('iteration', 'An attempt begins.', {
    n: count,
    phase: z.literal('starting'),
    taskId: text,
    title: text,
    attempt: count,
    lastAttempt: count,
    /** If the attempt has several candidates, each has this event and its own `iteration_done`. */
    candidate: count.optional(),
    candidates: count.optional(),
    with: z.array(text),
    slot: count,
    fallback: text.nullable(),
  }),
  event('step', 'A process starts: set-up, agent, check or commit.', {
    taskId,
    label: text,
    /** The file that a set-up or a check writes its output to. */
    log: text.optional(),
  }),
  event('seated', 'A team worker has leased a slot to an agent.', { taskId, host: text }),
  event('text', 'The agent said something.', { taskId, text }),
  event('tool', 'The agent used a tool.', {
    taskId,
    type: z.enum(['read', 'write', 'bash', 'other']),
    name: text,
    path: text,
  }),
  event('usage', "The attempt's tokens and cost so far.", { taskId, n: count, usage: usageSchema }),
  event('check', 'A check has run.', {
    taskId,
    name: z.enum(['project', 'task']),
    kind: z.enum([...CHECK_KINDS, 'task']).optional(),
    on: z.enum(CHECK_PURPOSES).optional(),
    command: text,
    passed: z.boolean(),
    repeated: z.boolean().optional(),
    /** The check did not run again, because it has passed on the same files. */
    reused: z.boolean().optional(),
    flaky: z.boolean(),
    flakyTests: z.array(text).optional(),
    /** False for a check other than the tests that already fails on the base, and so cannot refuse the work. */
    required: z.boolean().optional(),
    baseline: z.boolean(),
    duration_ms: count,
    excerpt: text,
    log: text,
  }),
  event(
    'queued',
    "The merge queue has merged a task's work onto that of the tasks ahead, to check them together.",
    {
      taskId: text,
      behind: z.array(text),
      conflicts: z.array(text),
    },
  ),
  event('reviewing', 'A reviewer starts, to judge what the checks cannot prove.', {
    taskId: text,
    about: z.array(text),
  }),
  event('review', "The reviewer's verdict; null if it gave none.", {
    taskId: text,
    verdict: reviewSchema.shape.verdict.nullable(),
    findings: reviewSchema.shape.findings,
    criteria: reviewSchema.shape.criteria,
  }),
  event('commit', "A task's commit has landed.", { taskId: text, hash: text, message: text }),
  event('task_complete', 'A task is done.', { taskId: text, index: count, text }),
  event('iteration_done', 'An attempt has ended.', {
    n: count,
    taskId: text,
    attempt: count,
    candidate: count.optional(),
    outcome: z.enum([
      'landed',
      'refused',
      'clashed',
      'blocked',
      'stopped',
      'lost',
      'outrun',
      'over_budget',
      'busy',
      'unusable',
      'not_chosen',
    ]),
    class: z.enum(ATTEMPT_CLASSES).nullable(),
    reason: text.nullable(),
    /** Set if the attempt only repeated an earlier one, in words. */
    repetition: text.optional(),
    landed: z.array(text),
    proof: z.enum(Object.keys(PROOFS) as Proof[]).nullable(),
    unfinished: text.nullable().optional(),
    duration_ms: count,
    stats: z.object({ toolsStarted: count, reads: count, writes: count, commands: count, metaOps: count }),
  }),
  event('diagnosing', 'A read-only agent looks into why a task keeps failing.', {
    n: count,
    taskId: text,
    why: text,
  }),
  event('diagnosis', 'The result of a diagnosis, and the chosen remedy.', {
    taskId: text,
    category: z.enum(CATEGORIES),
    confidence: text,
    summary: text,
    remedy: z.enum(Object.keys(REMEDIES) as Remedy[]),
    applied: z.boolean(),
  }),
  event('set_aside', 'A task is set aside: ralph has stopped trying it.', {
    taskId: text,
    status: z.enum(['dead_letter', 'blocked']),
    reason: text,
    ref: text.nullable(),
    next: text,
  }),
  event(
    'regression',
    "A later task broke a done task's own check. The task is then reopened, unless a reviewer finds that its behaviour was replaced on purpose.",
    {
      taskId: text,
      status: z.enum(['found', 'replaced', 'reopened']),
      commit: text,
      brokenBy: z.array(text),
      message: text,
    },
  ),
  event('phase', 'A pipeline enters a phase.', { phase: z.enum(Object.keys(PHASES) as PhaseName[]) }),
  event('plan', 'The plan that a pipeline is about to run, with its commands.', {
    file: text,
    projectCheck: text.nullable(),
    tasks: z.array(z.object({ id: text, title: text, dependsOn: z.array(text), verify: text.nullable() })),
  }),
  event('findings', "The merged findings of a branch's reviewers.", {
    reviewers: z.array(text),
    findings: reviewSchema.shape.findings,
    file: text,
  }),
  event('pull_request', 'A pull request has been opened or updated.', { url: text, draft: z.boolean() }),
  event('waiting', 'The provider is rate-limited or down, and the run waits.', {
    until: text,
    reason: text,
    tries: count,
  }),
  event('fallback', 'The provider is unavailable, and a fallback provider takes over meanwhile.', {
    from: text,
    to: text,
    until: text,
    reason: text,
  }),
  event('notice', 'Information that needs no action.', { message: text }),
  event('warning', 'A problem that may need your attention.', {
    type: text,
    message: text,
    taskId: text.optional(),
  }),
  event('complete', 'The plan is done.', { ...stopFields, tasks_done: count, total_duration_ms: count }),
  event('stuck', 'No task can run until a person acts.', {
    ...stopFields,
    iterations_without_progress: count,
  }),
  event('stopped', 'A limit or a stop ended the run with work left.', stopFields),
  event('failed', 'The run could not start or continue.', { ...stopFields, error: text }),
]);

export type RunEvent = z.infer<typeof runEventSchema>;
/** An event of one of an attempt's several candidates has that candidate's number. */
export type StampedEvent = RunEvent & { timestamp: string; candidate?: number };
