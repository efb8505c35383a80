import * as z from 'zod';
import { followRulesSchema, issueReadSchema, pollingFields, troubleSchema } from '../follow/schema.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

export const backlogRulesSchema = followRulesSchema.extend({
  label: text,
  /** The limits on issues with a running pipeline, and on issues with a pipeline or an open pull request. */
  maxIssues: count,
  maxPulls: count,
  dailyCostUsd: count.nullable(),
});

const issueSchema = z.object({ number: count, title: text, url: text });

/** An issue that the backlog has taken. */
const itemSchema = issueSchema.extend({
  /**
   * `queued`: the pipeline waits for its turn to continue. `needs_person`: an answer on the issue continues
   * the work. `ended`: the pull request was closed or reverted, and an answer starts the work again.
   */
  stage: z.enum(['working', 'queued', 'needs_person', 'following', 'merged', 'ended', 'stopped']),
  branch: text,
  pull: z.object({ number: count, url: text }).nullable(),
  /** What ralph is doing for the issue, or why it has stopped. */
  summary: text,
  questions: z.array(text),
  /** The cause that stopped this issue would stop every other issue too, so no new issue is taken. */
  holdsBacklog: flag,
  /** The usage of the issue's pipeline and pull request together. */
  usage: usageSchema,
  /** The id of the last comment seen. Only a comment with a higher id continues the work. */
  lastComment: count,
  /** The version of the issue that its agents were given. */
  issueRead: issueReadSchema.nullable(),
  pullNeedsPerson: flag,
  /** The issue has been seen closed since its pull request was merged. */
  closed: flag,
  /** A digest of what ralph's comment on the issue says. */
  shown: text,
});

/** An issue that has the label and has not been taken. */
const waitingSchema = issueSchema.extend({
  /**
   * `stuck`: an issue that blocks this one will never be merged. `unvetted`: no person with write permission
   * wrote or labelled it. `edited`: it has changed since such a person did.
   */
  hold: z.enum(['blocked', 'stuck', 'unvetted', 'edited']).nullable(),
  blockers: z.array(text),
});

export const backlogStateSchema = z.object({
  stopped: flag,
  items: z.array(itemSchema),
  /** The next issues to be taken, in order. */
  waiting: z.array(waitingSchema),
  waitingCount: count,
  /** The worker's local date, and the spending on that day. */
  day: z.object({ date: text, spentUsd: count }),
  trouble: troubleSchema,
});

/** The input of the `backlog` workflow. It is also what a local worker stores. */
export const backlogInputSchema = z.object({
  ...pollingFields,
  rules: backlogRulesSchema,
  state: backlogStateSchema,
});
