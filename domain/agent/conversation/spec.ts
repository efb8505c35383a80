import * as z from 'zod';
import { builtinSchema, providerSchema, sandboxSettingsSchema } from '../../run/spec.ts';

const text = z.string();
const limit = z.number().nullable();

/** What a sandboxed process may write to, what it must not read, and which keys are withheld from it. */
const sandboxPolicySchema = sandboxSettingsSchema.extend({
  home: text,
  checkout: text,
  /** The worktree, or the checkout itself. */
  work: text,
  /** The worktree's administrative folder inside `.git`. */
  gitDir: text.nullable(),
  scratch: text,
  /** For a command in the user's checkout, the submodules and nested repositories whose `.git` is read-only. */
  nestedRepositories: z.array(text).optional(),
  /** For a git command that the user has approved, the checkout's git directories. The shared one comes first. */
  writableGitDirs: z.array(text).optional(),
});
export type SandboxPolicy = z.infer<typeof sandboxPolicySchema>;

/**
 * A conversation's settings and permissions. Like a run's spec, it is stored in an owner-only file and never
 * reaches the Temporal server.
 */
export const conversationSpecSchema = builtinSchema
  .pick({ build: true, blocked: true, search: true })
  .extend({
    version: z.literal(1),
    id: text,
    /** Absent if release 0.1, which asked for no consent to the repository's settings, wrote the spec. */
    consentChecked: z.boolean().optional(),
    provider: providerSchema,
    bounds: sandboxPolicySchema,
    /**
     * `root` limits the file tools. Commands run in `cwd`, and relative paths start there. The checks run in
     * `project`.
     */
    root: text,
    cwd: text,
    project: text,
    env: z.record(text, text),
    files: z.object({ transcript: text, steps: text, memory: text, log: text.nullable() }),
    /**
     * The system prompt. It never changes during a conversation, so the vendor's prompt cache stays valid.
     */
    system: text,
    compactPrompt: text,
    /** The check commands, or null to detect them. */
    checks: z.array(text).nullable(),
    /** The agent may finish while checks that failed before the request still fail. */
    excusesOldFailures: z.boolean().optional(),
    readOnly: z.boolean(),
    /** A read-only agent may still run commands, because its worktree is temporary. */
    runsCommands: z.boolean().optional(),
    web: z.boolean(),
    /** A user is present to answer questions. */
    attended: z.boolean(),
    /** The commands that run without confirmation. Null means that every command does. */
    unasked: z.array(text).nullable(),
    /** The commands that the settings allow. Unlike --no-confirm, they can approve a commit. */
    allowed: z.array(text).optional(),
    dryRun: z.boolean(),
    autoCheckpoint: z.boolean(),
    /**
     * Where the changes to the user's files are logged. A run has no such log, because it works in a worktree.
     * `repository` is the git repository that was around the folder when the session was opened.
     */
    changeLog: z.object({ dir: text, repository: text.nullable() }).optional(),
    /** `maxTurns` and `allowance` apply to each request separately. */
    maxTurns: z.number(),
    allowance: z.object({ costUsd: limit, tokens: limit, timeMs: limit }),
    commandTimeoutMs: z.number(),
    idleMs: z.number(),
    compaction: z.object({ atTokens: limit, keep: z.number(), contextTokens: z.number() }),
    /** In a run: the attempt under which the agent's output and tool calls are reported. */
    audience: z.object({ key: text, taskId: text, sequence: z.number() }).nullable(),
  });
export type ConversationSpec = z.infer<typeof conversationSpecSchema>;
