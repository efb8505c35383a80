import * as z from 'zod';
import { builtinSchema, providerSchema, runSpecSchema } from '../../run/spec.ts';

const text = z.string();
const limit = z.number().nullable();

/** What a confined process may write to and must not see, and the keys that it is not given. */
const sandboxPolicySchema = runSpecSchema.pick({ sandbox: true, keyVariables: true }).extend({
  home: text,
  checkout: text,
  /** The worktree, or the checkout itself. */
  work: text,
  /** The worktree's own folder in git's. */
  gitDir: text.nullable(),
  scratch: text,
});
export type SandboxPolicy = z.infer<typeof sandboxPolicySchema>;

/** All that one conversation may do. Like a run's spec, it is in an owner-only file and never reaches the server. */
export const conversationSpecSchema = builtinSchema
  .pick({ build: true, blocked: true, search: true })
  .extend({
    version: z.literal(1),
    id: text,
    provider: providerSchema,
    bounds: sandboxPolicySchema,
    /** What file tools may reach; where commands run and paths begin; and where the checks run. */
    root: text,
    cwd: text,
    project: text,
    env: z.record(text, text),
    files: z.object({ transcript: text, steps: text, memory: text, log: text.nullable() }),
    /** Fixed for the whole conversation, so that the vendor's cache holds. */
    system: text,
    compactPrompt: text,
    /** Null to detect them. */
    checks: z.array(text).nullable(),
    readOnly: z.boolean(),
    web: z.boolean(),
    /** A person is there to be asked. */
    attended: z.boolean(),
    /** The commands that need no confirmation; null if none does. */
    unasked: z.array(text).nullable(),
    dryRun: z.boolean(),
    autoCheckpoint: z.boolean(),
    /** These hold for each request. */
    maxTurns: z.number(),
    allowance: z.object({ costUsd: limit, tokens: limit, timeMs: limit }),
    commandTimeoutMs: z.number(),
    idleMs: z.number(),
    compaction: z.object({ atTokens: limit, keep: z.number(), contextTokens: z.number() }),
    /** In a run, who is told what it does. */
    audience: z.object({ key: text, taskId: text, sequence: z.number() }).nullable(),
  });
export type ConversationSpec = z.infer<typeof conversationSpecSchema>;
