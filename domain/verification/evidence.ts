import * as z from 'zod';
import { CHECK_KINDS, CHECK_PURPOSES } from './checks/project-check.ts';
import { factsSchema } from './facts.ts';
import { PROOFS, type Proof } from './proof.ts';
import { reviewSchema } from './review/review.ts';

const text = z.string();
const verdict = { tree: text, passed: z.boolean() };

/** One verdict on an attempt's files, from a gate, a check, a reviewer or a person. */
export const verdictSchema = z.discriminatedUnion('by', [
  z.object({ by: z.literal('gate'), ...verdict, name: text, findings: z.array(text) }),
  z.object({
    by: z.literal('check'),
    ...verdict,
    name: text,
    command: text,
    baseline: z.boolean(),
    /** Release 0.1.0 recorded neither of these two. */
    kind: z.enum([...CHECK_KINDS, 'task']).optional(),
    on: z.enum(CHECK_PURPOSES).optional(),
    log: text,
  }),
  z.object({
    by: z.literal('reviewer'),
    ...verdict,
    about: z.array(text),
    review: reviewSchema.nullable(),
    folder: text,
  }),
  z.object({ by: z.literal('person'), ...verdict }),
]);
export type RecordedVerdict = z.infer<typeof verdictSchema>;

/** What showed that one landed task is done. */
export const taskProofSchema = z.object({
  taskId: text,
  proof: z.enum(Object.keys(PROOFS) as Proof[]),
  /**
   * The task's acceptance criteria, or its title if it has none. `evidence` names the check, test, lines or
   * person that showed the criterion to be met, and is null if nothing did.
   */
  criteria: z.array(z.object({ criterion: text, evidence: text.nullable() })),
});
export type TaskProof = z.infer<typeof taskProofSchema>;

/** The manifest of an attempt's folder. All hashes are SHA-256, except git's own. */
export const evidenceSchema = z.object({
  version: z.literal(1),
  runId: text,
  taskIds: z.array(text),
  attempt: z.number(),
  proof: z.enum(Object.keys(PROOFS) as Proof[]).nullable(),
  /**
   * The agent ran in an editor, so the evidence shows the prompt that ralph prepared but not what the agent
   * received.
   */
  preparedPromptOnly: z.boolean().optional(),
  /** The folder that the checks ran in, and the configured set-up command. */
  project: text,
  setup: text.nullable(),
  plan: z.object({ path: text, hash: text, files: z.array(text) }),
  /**
   * Git trees. `start` includes the work of the attempts in `continues`. `after` is the result without
   * ralph's edits to the plan. `checked` is the tree that the checks ran on, which has the same code as
   * `after`.
   */
  trees: z.object({ base: text, start: text.nullable(), after: text.nullable(), checked: text.nullable() }),
  continues: z.array(text),
  /** A hash of the changed paths and their blobs. It stays the same when the commit is rebased. */
  changesHash: text.nullable(),
  /** A hash of the changed paths only. */
  pathsHash: text.nullable(),
  verdicts: z.array(verdictSchema),
  /** Set for landed work. Release 0.1.0 recorded neither of these two. */
  tasks: z.array(taskProofSchema).optional(),
  facts: factsSchema.optional(),
  /** Why the builder did not finish. Absent if it did. */
  unfinished: text.optional(),
  /** The agent's own statements about its work. They are not verified. */
  claims: z.record(text, text.optional()),
  files: z.record(text, text),
});
export type Evidence = z.infer<typeof evidenceSchema>;

export const PROOF_TRAILER = 'Ralph-Proof';
export const EVIDENCE_TRAILER = 'Ralph-Evidence';
export const TASK_TRAILER = 'Ralph-Task';

export const PREPARED_ONLY =
  'The agent was in an editor: only the prepared prompt is proved, not what it was given or did.';
