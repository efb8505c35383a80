import * as z from 'zod';
import { PROVIDER_FIXES, PROVIDER_NAMES } from '../agent/provider.ts';
import { PREPARATION_STEPS } from '../attempt/attempt.ts';
import { attemptKeySchema, failureSchema, personActionSchema, taskRecordSchema } from '../attempt/schema.ts';
import { contenderSchema } from '../candidates/schema.ts';
import { queueEntrySchema } from '../merge-queue/schema.ts';
import { JOBS, PHASES } from '../pipeline/pipeline.ts';
import { repairResultSchema } from '../pipeline/repair.ts';
import { branchReviewSchema, publicationSchema, publishObstacleSchema } from '../pipeline/schema.ts';
import { subtaskSchema } from '../recovery/schema.ts';
import { failingChecksSchema, regressionSchema, regressionStateSchema } from '../regressions/schema.ts';
import { count, flag, keyOf, text } from '../schema.ts';
import { HOOKS } from './hooks.ts';
import { usageSchema } from './spending/usage-schema.ts';
import { STOP_CATEGORIES } from './stop-reason.ts';

const provider = z.enum(PROVIDER_NAMES);
const phase = keyOf(PHASES);
export const planStatusSchema = z.enum(['todo', 'done', 'skipped', 'blocked']);

/** Null means no limit. */
export const budgetSchema = z.object({
  costUsd: count.nullable(),
  tokens: count.nullable(),
  timeMs: count.nullable(),
});

export const limitsSchema = budgetSchema.extend({
  /** Attempts in the whole run, or null for as many as the plan needs. */
  iterations: count.nullable(),
  attemptsPerTask: count,
  /** How many agents may run at once. */
  parallel: count,
});

export const candidatesSettingSchema = z.object({ count, lastAttemptOnly: flag });

function stop<const Code extends string, Shape extends z.ZodRawShape>(codes: Code[], shape: Shape) {
  return z.object({
    code: z.literal(codes),
    /** The documented category, which decides the exit status. */
    reason: keyOf(STOP_CATEGORIES),
    /** What a pipeline published before it stopped. */
    publication: publicationSchema.optional(),
    /** The last attempt at a task that is left failed because its reviewer gave no verdict. */
    noVerdict: flag.optional(),
    ...shape,
  });
}

export const stopReasonSchema = z.discriminatedUnion('code', [
  stop(['push_approval', 'stop_requested', 'pause_expired', 'workflow_lost'], {}),
  stop(['project_red'], { failedBefore: flag.optional() }),
  stop(['plan_done'], { done: count, skipped: count, failingChecks: failingChecksSchema.optional() }),
  stop(['pipeline_done'], { findings: count.nullable(), failingChecks: failingChecksSchema.optional() }),
  stop(['repair_done'], { pushed: text.nullable() }),
  stop(['tasks_set_aside'], {
    taskIds: z.array(text),
    blocked: count,
    waiting: count,
    /** Set if only one task is set aside. */
    action: personActionSchema.nullable(),
    /** Set if one of the tasks had been done, until a later task broke its check. */
    regression: regressionSchema.optional(),
    /** Set if `count` of the blocked tasks need a person. `due`: the named task waits for no other task. */
    forPerson: z.object({ count, taskId: text, where: text, reason: text, due: z.boolean() }).optional(),
  }),
  stop(['too_many_set_aside'], { limit: count }),
  stop(['same_failure'], { taskIds: z.array(text), failure: failureSchema }),
  stop(['same_diagnosis'], { taskIds: z.array(text), detail: text }),
  stop(['provider_unusable'], { detail: text, fix: z.enum(PROVIDER_FIXES), advice: text.optional() }),
  stop(['provider_busy'], { detail: text, forMs: count }),
  stop(['iteration_limit'], { limit: count, tasksLeft: count }),
  stop(['budget_spent'], { limit: budgetSchema.keyof(), amount: count }),
  stop(['plan_approval'], { file: text }),
  stop(['invalid_draft'], { detail: text }),
  stop(['no_plan'], { detail: text, tries: count, pipelineId: text }),
  stop(['review_failed', 'review_blocks_publishing'], { review: branchReviewSchema }),
  stop(['publish_blocked'], { obstacle: publishObstacleSchema }),
  stop(['error'], { detail: text, advice: text.nullable() }),
  stop(['checkout_moved'], { root: text }),
  stop(['processes_gone'], { log: text.nullable(), stillRunning: count.optional() }),
  // Format 1 stored sentences and no code.
  stop(['migrated'], { message: text, next: text }),
]);

export const pipelineStateSchema = z.object({
  /** The id of the pipeline's first run. It names the pipeline's folder, and stays the same after a resume. */
  id: text,
  job: z.enum(JOBS),
  /** The phases in order. `replenish` and `review` can go back to `loop`. */
  route: z.array(phase),
  phase,
  /** Each phase entered, with the run's usage at that time. */
  log: z.array(z.object({ phase, at: count, usage: usageSchema })),
  /** How many more times the review and `replenish` may add tasks. */
  fixRoundsLeft: count,
  refillsLeft: count,
  /** The phase whose gate a person has approved. */
  approved: phase.nullable(),
  /** The digest of the draft that the person approved. */
  approvedDraft: text.optional(),
  /** What a person wants changed in the draft. `round` counts the rejections. */
  rejection: z.object({ hint: text, round: count }).optional(),
  force: flag,
  /** Why the loop last stopped, if tasks were left. */
  unfinished: stopReasonSchema.nullable(),
  review: branchReviewSchema.nullable(),
  publication: publicationSchema.nullable(),
  /**
   * For a round of work on a pull request: the commits that people pushed to the branch while the round ran,
   * oldest first.
   */
  pushedMeanwhile: z.array(text).optional(),
  /** How a round of work on a pull request ended. */
  repair: repairResultSchema.optional(),
});

export const activeAgentSchema = z.object({
  /** `build` covers a whole attempt, including its verification. `review` judges a regression. */
  role: z.enum(['build', 'diagnose', 'review']),
  key: attemptKeySchema,
  slot: count,
  origin: text,
  /** This agent's share of the budget, which is reserved until it ends. */
  allowance: budgetSchema,
  provider,
  title: text,
  batchedTaskIds: z.array(text),
  since: count,
  /** The candidate exists and no builder can follow in this attempt, so it no longer counts against `parallel`. */
  verifying: flag.optional(),
  /** Set if the attempt has several candidates, each of which is an active agent. */
  candidate: contenderSchema.optional(),
  /** No agent has run for another task since this one started, and the branch has not moved. */
  onlyAgent: flag,
  /** The agent is to be stopped while the run goes on. */
  cancelRequested: flag,
});

export const providerBackoffSchema = z.object({
  provider,
  /** Null means until a person resumes the run. */
  until: count.nullable(),
  /** When the provider began to refuse work without giving a reset time, and how often it has since. */
  since: count,
  times: count,
  reason: text,
});

/** The part of the state that comes from the run's settings. */
export const runSettingsSchema = z.object({
  runId: text,
  startedAt: count,
  /** In order of preference. */
  providers: z.array(provider),
  /** Null if the provider that builds also reviews. */
  reviewer: provider.nullable(),
  reviewEach: flag,
  reviewEnabled: flag,
  preparationSteps: z.array(z.enum(PREPARATION_STEPS)),
  /** How many candidates an attempt builds at once. Absent for one. */
  candidates: candidatesSettingSchema.optional(),
  /** Whether remedies that change the plan are applied without approval. */
  autonomous: flag,
  diagnoses: flag,
  /** The hooks that have a command. */
  hooks: z.array(keyOf(HOOKS)),
  /** Whether there is a desktop or a webhook to notify. */
  notifies: flag,
});

export const runStateSchema = runSettingsSchema.extend({
  limits: limitsSchema,
  /** Time counted against the budget. `since` is null while the run waits for a person. */
  clock: z.object({ spentMs: count, since: count.nullable() }),
  /** The sequence number of the last agent started. */
  sequence: count,
  /** Attempts used. */
  iterations: count,
  /** Commits landed, and the tasks in them. */
  landed: count,
  tasksDone: count,
  attemptsSinceLanding: count,
  usage: usageSchema,
  /** Null until the plan is first read. `blocked` counts tasks that the plan itself marks as blocked. */
  counts: z.object({ total: count, done: count, skipped: count, blocked: count }).nullable(),
  active: z.array(activeAgentSchema),
  queue: z.array(queueEntrySchema),
  records: z.array(taskRecordSchema),
  /** Changes that are not yet written to the plan. */
  edits: z.array(
    z.union([
      z.object({ taskId: text, status: planStatusSchema }),
      z.object({ taskId: text, parts: z.array(subtaskSchema) }),
      z.object({ taskId: text, clarification: text }),
      z.object({ taskId: text, reopen: z.literal(true) }),
      z.object({
        taskId: text,
        add: z.object({
          title: text,
          id: text.optional(),
          notes: text.optional(),
          verify: text.optional(),
          dependsOn: z.array(text).optional(),
        }),
      }),
    ]),
  ),
  project: z.object({
    check: z.enum(['none', 'green', 'red']),
    checkedAt: text.nullable(),
    /** The check failed before the run's first agent, and has not passed since. */
    failedBefore: flag.optional(),
  }),
  regressions: regressionStateSchema,
  /** Why landed work has not reached the user's branch. `detail` says what blocks it. */
  undelivered: z
    .discriminatedUnion('code', [
      z.object({ code: z.literal('blocked'), detail: text }),
      z.object({ code: z.enum(['needs_rebase', 'sync_interrupted']) }),
    ])
    .nullable(),
  backoffs: z.array(providerBackoffSchema),
  /** The tasks set aside since a person last resumed the run, oldest first. The circuit breaker reads these. */
  recentDeadLetters: z.array(text),
  /** The latest tasks whose check failed and then passed on the same tree. */
  flaky: z.array(text),
  /** What `ralph steer` has added to a team's run. A local run keeps that in a file. */
  guidance: z.array(text).optional(),
  /** Null for a plain run. */
  pipeline: pipelineStateSchema.nullable(),
  paused: flag,
  stopping: flag,
  /** Becomes `stopReason` once the active agents have ended. */
  pendingStop: stopReasonSchema.nullable(),
  stopReason: stopReasonSchema.nullable(),
});
