import * as z from 'zod';
import type { Ending } from './ending.ts';
import { runOptionsSchema, runSpecSchema } from './run-spec.ts';
import { shellQuote } from './text.ts';

/** Begins the task queues and workflow ids that workers on several hosts serve. */
export const SHARED_PREFIX = 'ralph:';

/** Polled only by hosts that have a free slot. */
export const vacancyQueue = (shared: string): string => `${shared}:vacancies`;

/** One of a host's slots, lent to one agent and to all that needs its worktree. */
export interface Seat {
  id: string;
  /** The task queue that this host alone polls. */
  queue: string;
  slot: number;
}

/** The type of the failure by which a host disowns a seat. */
export const SEAT_LOST = 'SeatLost';

/** A host that has been out of touch with Temporal for this long ends its agents. */
export const LEASE_MS = 25_000;
/** With a heartbeat's timeout before it, this outlasts the lease, so a task never has an agent on two hosts. */
export const HOST_PATIENCE_MS = 20_000;

const text = z.string();

/** What a person or a schedule asks of the workers. Its paths are from the root of the repository. */
export const submissionSchema = z.object({
  version: z.literal(1),
  options: runOptionsSchema.extend({ branch: text }),
  startBranch: text,
  /** Null for the tip that `startBranch` has on the remote. */
  commit: text.nullable(),
  /** The plan and the project's settings as the user has them, committed or not. */
  files: z.record(text, text),
  /** What was asked of the last run, if this carries it on. */
  requests: z.array(z.looseObject({ kind: text })).optional(),
});
export type Submission = z.infer<typeof submissionSchema>;

/** All that a host needs to take part in a run. */
export const charterSchema = z.object({
  spec: runSpecSchema,
  commit: text,
  files: submissionSchema.shape.files,
  /** The branch has not yet seen the plan as it is in `commit` and `files`. */
  newPlan: z.boolean(),
  /** What is in force, as the host that started it sees that. */
  terms: z.array(text),
});
export type Charter = z.infer<typeof charterSchema>;

/** A submission, readable only with the team key. */
export interface SealedSubmission {
  sealed: string;
}

export type Opened = { kind: 'started' | 'joined' } | { kind: 'refused'; message: string; next: string };

/** The next step for someone whose own checkout has neither the run nor its work. */
export function seenFromAfar(ending: Ending, branch: string): Ending {
  const next = ending.next
    .replace(/`(ralph run(?: --all)?)`/g, '`$1 --remote`')
    .replace('`git log`', () => `\`git fetch && git log ${shellQuote(`origin/${branch}`)}\``)
    .replace(/`git merge [^`]+`/, () => `\`git pull origin ${shellQuote(branch)}\``)
    .replace(/, then run (`ralph resume`) from that shell/, ' on the workers, restart them, then run $1');
  return { ...ending, next };
}
