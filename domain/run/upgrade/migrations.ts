// Converts stored files from format 1 to the current format. Each schema here names only the fields that
// changed; the current schema checks the rest afterwards. Data that is not in format 1 passes through.

import * as z from 'zod';
import { count, flag, keyOf, text } from '../../schema.ts';
import { NO_REGRESSIONS } from '../state.ts';

const stopReason = z
  .object({ reason: text, message: text, next: text })
  .transform((stop) => ({ code: 'migrated', ...stop }));

const failedAttempt = z
  .looseObject({ reason: text, signature: text })
  .transform(({ reason, signature, ...rest }) => ({
    ...rest,
    failure: { code: 'migrated', detail: reason, signature },
  }));

const RECHECKS = {
  plain: 'may_pass',
  setup: 'new_worktree',
  review: 'finished',
  approved: 'approved',
} as const;
const recheck = keyOf(RECHECKS)
  .nullable()
  .transform((name) => name && { why: RECHECKS[name] });

/** The input of a format-1 `task` workflow. Only that input says why the attempt began by verifying earlier work. */
export const formerAttemptInputSchema = z.object({
  order: z.object({ key: z.object({ sequence: count }), recheck }),
});

const taskRecord = z
  .looseObject({
    forgiven: count,
    clashes: count,
    contested: z.array(text),
    losses: count.default(0),
    history: z.array(failedAttempt),
    recheck,
  })
  .transform(({ forgiven, clashes, contested, losses, ...rest }) => ({
    ...rest,
    attemptsBeforeRequeue: forgiven,
    conflicts: clashes,
    conflictFiles: contested,
    hostsLost: losses,
    regression: null,
  }));

const activeAgent = z
  .looseObject({ companions: z.array(text), released: flag })
  .transform(({ companions, released, ...rest }) => ({
    ...rest,
    batchedTaskIds: companions,
    onlyAgent: false,
    cancelRequested: released,
  }));

const pipeline = z
  .looseObject({
    unfinished: stopReason.nullable(),
    delivery: z.object({ urls: z.array(text), message: text }).nullable(),
  })
  .transform(({ delivery, ...rest }) => ({
    ...rest,
    publication: delivery && {
      code: 'migrated',
      urls: delivery.urls,
      detail: delivery.message,
      branch: '',
      target: '',
      remote: '',
      draft: false,
    },
  }));

const state = z
  .looseObject({
    active: z.array(activeAgent),
    records: z.array(taskRecord),
    pipeline: pipeline.nullable(),
    undelivered: text.nullable(),
    halt: stopReason.nullable(),
    ending: stopReason.nullable(),
  })
  .transform(({ preludes, fruitless, holds, deaths, halt, ending, undelivered, ...rest }) => ({
    ...rest,
    preparationSteps: preludes,
    reviewEnabled: true,
    attemptsSinceLanding: fruitless,
    regressions: NO_REGRESSIONS,
    backoffs: holds,
    recentDeadLetters: deaths,
    pendingStop: halt,
    stopReason: ending,
    undelivered: undelivered === null ? null : { code: 'blocked', detail: undelivered },
    // The merge queue lives only as long as its workflow, which an upgrade restarts.
    queue: [],
  }));

const snapshot = z
  .looseObject({ version: z.literal(1), state })
  .transform((rest) => ({ ...rest, version: 2, migratedFrom: 1 }));

/** In format 1, the run of `ralph task done` had options of its own, with those to resume with nested inside. */
const spec = z
  .looseObject({
    version: z.literal(1),
    options: z.looseObject({ handedIn: z.object({ earlier: z.looseObject({}).optional() }).optional() }),
  })
  .transform(({ budget, awaitsCheck, options: { handedIn, ...options }, ...rest }) => {
    const { cwd, plan, verify, branch } = options;
    return {
      ...rest,
      version: 2,
      batchPoints: budget,
      detectsChecks: awaitsCheck,
      reviewEnabled: true,
      verifyOnly: handedIn !== undefined,
      options: handedIn ? { ...handedIn.earlier, cwd, plan, verify, branch, job: undefined } : options,
    };
  });

function migration(schema: z.ZodType): (data: unknown) => unknown {
  return (data) => {
    const isFormat1 = typeof data === 'object' && data !== null && 'version' in data && data.version === 1;
    return (isFormat1 && schema.safeParse(data, { jitless: true }).data) || data;
  };
}

export const migrateSnapshot = migration(snapshot);
export const migrateSpec = migration(spec);
