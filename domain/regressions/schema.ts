import * as z from 'zod';
import { count, flag, text } from '../schema.ts';

/** A done task whose own check was broken by the commit of a later task. */
export const regressionSchema = z.object({
  taskId: text,
  /** The commit that broke the check, and the tasks that the commit landed. */
  commit: text,
  brokenBy: z.array(text),
  /** Those of `brokenBy` whose own checks pass. A repair must keep them passing. */
  alsoCheck: z.array(text),
  /** The run and the commit in which the check was found to fail. They name the folder with its output. */
  runId: text,
  head: text,
});

/** A regression that no reviewer has judged yet, with what is needed to reopen its task. */
export const foundRegressionSchema = z.object({
  regression: regressionSchema,
  /** Identifies the check's command together with the landing that it proved. */
  checkId: text,
  fingerprint: text,
  /** How many attempts the task took to land. */
  attempts: count,
  landedInThisRun: flag,
});

/** The own checks of done tasks that fail through no task's fault. Only the first few are listed. */
export const failingChecksSchema = z.object({
  total: count,
  listed: z.array(
    z.object({
      taskId: text,
      /** `user_commit`: `commit` broke the check. `never_passed`: the check fails on `commit`, the task's own. */
      cause: z.enum(['user_commit', 'never_passed']),
      commit: text,
    }),
  ),
});

/** What a run knows about the own checks of the tasks that are done. */
export const regressionStateSchema = z.object({
  /** The commit on which the checks last ran. Null if they must run again. */
  checkedAt: text.nullable(),
  found: foundRegressionSchema.nullable(),
  failing: failingChecksSchema.nullable(),
  /** The `checkId` of each check whose behaviour a later task replaced on purpose. They are not run again. */
  replaced: z.array(text),
  /** A task's id for each time that the task was reopened, since all the checks last ran to the end. */
  reopened: z.array(text),
});
