import type { Failure } from '../attempt/failure.ts';
import { describeFailure } from '../reporting/text/failure.ts';
import type { OpenMerge, Repair, RepairResult } from './repair.ts';
import { mergedName, mergeTaskId } from './repair-tasks.ts';

/** Why the round's commits were not pushed. With `unmerged`, a person's commits could not be merged with them. */
export type Unpushed = { code: 'deleted' | 'rewritten' | 'moving' } | { code: 'unmerged'; commit: string };

export interface RoundFacts {
  /** The round's own commits, newest first. `pushed`: the pull request's branch has it. */
  commits: { commit: string; subject: string; taskIds: string[]; pushed: boolean }[];
  /** The last failure of each task that is set aside. */
  setAside: { taskId: string; failure: Failure }[];
  merges: OpenMerge[];
  /** The pull request's branch has the commit that the round was to merge. */
  hasMerge: boolean;
  unpushed: Unpushed | null;
}

const sentenceOf = (clause: string): string =>
  `${clause.charAt(0).toUpperCase()}${clause.slice(1)}${/[.!?]$/.test(clause) ? '' : '.'}`;

/** Why the merge of `commit` failed, as a sentence. Null if it did not. */
function whyUnmerged(repair: Repair, { merges, setAside }: RoundFacts, commit: string): string | null {
  const merge = merges.find((one) => one.commit === commit);
  if (!merge) return null;
  const { failure } = setAside.find(({ taskId }) => taskId === mergeTaskId(merge)) ?? {};
  if (merge.problem !== 'impossible' && !failure) return null;
  return sentenceOf(
    `merging ${mergedName(repair, merge)} failed: ${failure ? describeFailure(failure) : merge.detail}`,
  );
}

function whyUnpushed(repair: Repair, facts: RoundFacts): string | null {
  const { unpushed } = facts;
  const { branch } = repair.head;
  switch (unpushed?.code) {
    case undefined:
      return null;
    case 'deleted':
      return `The work was not pushed, because ${branch} has been deleted.`;
    case 'rewritten':
      return `The work was not pushed, because the history of ${branch} has been rewritten meanwhile.`;
    case 'moving':
      return `The work was not pushed, because ${branch} kept getting new commits.`;
    case 'unmerged':
      return `The work was not pushed. ${whyUnmerged(repair, facts, unpushed.commit) ?? `The round ended before it had merged the new commits of ${branch}.`}`;
  }
}

function resultOfTask(id: string, facts: RoundFacts, unpushed: string | null): RepairResult['tasks'] {
  const landed = facts.commits.find(({ taskIds }) => taskIds.includes(id));
  if (landed?.pushed) return [{ id, outcome: 'committed', commit: landed.commit, detail: landed.subject }];
  if (landed)
    return [{ id, outcome: 'failed', commit: null, detail: unpushed ?? 'The work was not pushed.' }];
  const { failure } = facts.setAside.find(({ taskId }) => taskId === id) ?? {};
  if (!failure) return [];
  return failure.code === 'declined' || failure.code === 'question'
    ? [{ id, outcome: failure.code, commit: null, detail: failure.detail }]
    : [{ id, outcome: 'failed', commit: null, detail: sentenceOf(describeFailure(failure)) }];
}

export function resultOfRound(repair: Repair, facts: RoundFacts): RepairResult {
  const unpushed = whyUnpushed(repair, facts);
  const { merge } = repair;
  const baseFailure =
    merge && !facts.hasMerge
      ? (whyUnmerged(repair, facts, merge.commit) ??
        unpushed ??
        `The round ended before it had merged ${merge.branch}.`)
      : null;
  return {
    pushed: facts.commits.find(({ pushed }) => pushed)?.commit ?? null,
    mergeFailure: baseFailure ?? (facts.unpushed?.code === 'unmerged' ? unpushed : null),
    tasks: repair.tasks.flatMap(({ id }) => resultOfTask(id, facts, unpushed)),
  };
}
