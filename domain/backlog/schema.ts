import * as z from 'zod';
import { followRulesSchema, issueReadSchema, pollingFields, troubleSchema } from '../follow/schema.ts';
import { usageSchema } from '../run/spending/usage-schema.ts';
import { count, flag, text } from '../schema.ts';

export const backlogRulesSchema = followRulesSchema.extend({
  label: text,
  /** How many issues may have a pipeline at work, and how many may have a pipeline or an open pull request. */
  maxIssues: count,
  maxPulls: count,
  dailyCostUsd: count.nullable(),
});

const issueSchema = z.object({ number: count, title: text, url: text });

/** An issue that the backlog has taken. */
const itemSchema = issueSchema.extend({
  /**
   * `queued`: its pipeline waits to continue. `needs_person` and `ended`: an answer on the issue revives it. After
   * `ended`, when its pull request was closed or reverted, that starts the work again.
   */
  stage: z.enum(['working', 'queued', 'needs_person', 'following', 'merged', 'ended', 'stopped']),
  branch: text,
  pull: z.object({ number: count, url: text }).nullable(),
  /** What it is doing, or why it has stopped. */
  summary: text,
  questions: z.array(text),
  /** What stopped it would stop every other issue too. */
  holdsBacklog: flag,
  /** Of its pipeline and its pull request together. */
  usage: usageSchema,
  /** Only a comment with a higher id revives it. */
  lastComment: count,
  /** What its agents have been told of the issue. */
  issueRead: issueReadSchema.nullable(),
  pullNeedsPerson: flag,
  /** The issue has been seen closed since its pull request was merged. */
  closed: flag,
  /** A digest of what ralph's comment on the issue says. */
  shown: text,
});

/** An issue that has the label and has not been taken. */
const waitingSchema = issueSchema.extend({
  /** `stuck`: a blocker of it will never be merged. `unvetted`: no person with write permission wrote or labelled it. `edited`: it has changed since one did. */
  hold: z.enum(['blocked', 'stuck', 'unvetted', 'edited']).nullable(),
  blockers: z.array(text),
});

export const backlogStateSchema = z.object({
  stopped: flag,
  items: z.array(itemSchema),
  /** The first of the issues that wait, in the order in which they will be taken. */
  waiting: z.array(waitingSchema),
  waitingCount: count,
  /** The worker's local date, and what has been spent on it. */
  day: z.object({ date: text, spentUsd: count }),
  trouble: troubleSchema,
});

/** The input of the `backlog` workflow. It is also what a local worker stores. */
export const backlogInputSchema = z.object({
  ...pollingFields,
  rules: backlogRulesSchema,
  state: backlogStateSchema,
});
