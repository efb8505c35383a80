import { type AttemptKey, attemptName, type SlotInput } from '../../domain/attempt/attempt.ts';
import { Obstacle } from '../../domain/errors.ts';
import type { QueueEntry } from '../../domain/merge-queue/queue.ts';
import { listLandings } from '../../workspace/git/commits/landings.ts';
import { isAncestor, resolveCommit } from '../../workspace/git/refs.ts';
import type { BranchClone, RefUpdate } from '../../workspace/remote/branch-clone.ts';
import type { Outbox } from '../../workspace/remote/outbox.ts';
import { workInProgressRef } from '../../workspace/remote/work-in-progress.ts';
import type { RunContext } from '../context.ts';

/** The ref folder for candidates that have passed the gates, and for the merge queue's merges of them. */
export const CANDIDATES = 'candidates';

const SUBMITTED = 'submitted';

/** Holds a commit that a person has handed in, until the plan is done. */
export const submittedCandidateRef = (clone: BranchClone, commit: string): string =>
  clone.ref(CANDIDATES, SUBMITTED, commit);

/**
 * The run's branch on the remote, and the candidates that wait to land on it. A landing moves the branch and
 * deletes its candidate's ref in one atomic push. So once that ref is deleted, the attempt can never land.
 */
export class Candidates {
  constructor(
    private readonly run: RunContext,
    private readonly clone: BranchClone,
    private readonly outbox: Outbox,
  ) {}

  private get branch(): string {
    return `refs/heads/${this.run.spec.branch}`;
  }

  private ref({ runId, sequence }: Pick<AttemptKey, 'runId' | 'sequence'>, name = 'own'): string {
    return this.clone.ref(CANDIDATES, runId, String(sequence), name);
  }

  offer(key: AttemptKey, commit: string): RefUpdate {
    return { ref: this.ref(key), to: commit };
  }

  withdraw(key: AttemptKey): RefUpdate {
    return { ref: this.ref(key), to: null };
  }

  /** The updates that push new merges, and delete the merges of attempts that have left the queue. */
  async placementUpdates(entries: readonly QueueEntry[]): Promise<RefUpdate[]> {
    const { runId } = this.run.spec;
    const known = [...(await this.clone.known(CANDIDATES, runId)).keys()];
    const wanted = entries.flatMap(({ sequence, commit, placement }) =>
      placement?.tree && placement.commit !== commit
        ? { ref: this.ref({ runId, sequence }, placement.commit), to: placement.commit }
        : [],
    );
    const fresh = wanted.filter(({ ref }) => !known.includes(ref));
    const gone = (ref: string): boolean =>
      !ref.endsWith('/own') &&
      !entries.some(({ sequence }) => ref.startsWith(this.ref({ runId, sequence }, '')));
    return fresh.length === 0 ? [] : [...fresh, ...known.filter(gone).map((ref) => ({ ref, to: null }))];
  }

  /** The updates that delete all remaining candidates of a run that has stopped. */
  async withdrawAll(keepSubmitted: boolean): Promise<RefUpdate[]> {
    await this.clone.fetch([CANDIDATES]);
    const known = await Promise.all(
      [this.run.spec.runId, ...(keepSubmitted ? [] : [SUBMITTED])].map((name) =>
        this.clone.known(CANDIDATES, name),
      ),
    );
    return known.flatMap((refs) => [...refs.keys()]).map((ref) => ({ ref, to: null }));
  }

  /** Fetches, unless this host has all these commits and trees already. Returns those that the remote lacks too. */
  async tryToFetch(objects: readonly (string | null | undefined)[]): Promise<Set<string>> {
    const input = objects.map((name) => (name ? `${name}\n` : '')).join('');
    const missing = async (): Promise<Set<string>> =>
      new Set(
        (await this.clone.git.run(['cat-file', '--batch-check'], { input })).match(/^\S+(?= missing$)/gm),
      );
    if ((await missing()).size === 0) return new Set();
    await this.clone.follow(this.run.spec.branch, [CANDIDATES]);
    return missing();
  }

  /** Like `tryToFetch`, for objects without which the run cannot go on. */
  async fetchIfMissing(objects: readonly (string | null | undefined)[]): Promise<void> {
    if ((await this.tryToFetch(objects)).size > 0)
      throw new Obstacle(
        `${this.clone.repository.name} has lost a commit that the run needs.`,
        'Run `ralph stop --now`, then `ralph resume`.',
      );
  }

  async move(from: string | null, to: string): Promise<void> {
    if (!(await this.outbox.send([{ ref: this.branch, from, to }])))
      throw new Error(`${this.run.spec.branch} was moved on the remote meanwhile.`);
  }

  async land({ key, base }: SlotInput, commit: string): Promise<boolean> {
    const { clone, outbox, run } = this;
    const from = await resolveCommit(clone.git, this.ref(key));
    // The evidence is pushed together with the commit that names it.
    outbox.include(run.layout.attempt(key));
    const updates = [
      { ref: this.branch, from: base, to: commit },
      { ...this.withdraw(key), from },
      { ref: workInProgressRef(clone, key), to: null },
    ];
    if (from && (await outbox.send(updates))) return true;
    // An earlier try's push may have succeeded.
    const tip = await clone.follow(run.spec.branch);
    return tip !== null && isAncestor(clone.git, commit, tip);
  }

  /** Deletes the attempt's candidate. Returns its commit if it had already landed. */
  async revoke({ key, origin }: SlotInput): Promise<string | null> {
    const { clone } = this;
    await clone.push([this.withdraw(key)]);
    const tip = await clone.follow(this.run.spec.branch);
    const landings = tip ? await listLandings(clone.git, [tip, `^${origin}`]) : [];
    return (
      landings.find(({ evidence }) => evidence?.name === `${key.runId}/${attemptName(key)}`)?.commit ?? null
    );
  }
}
