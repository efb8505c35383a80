import type { Task } from '../plan/task.ts';
import type { RecordedVerdict, TaskProof } from './evidence.ts';
import type { Facts } from './facts.ts';
import { type Proof, whyUnproved } from './proof.ts';
import { criteriaOf, evidenceFor } from './review/review.ts';

/** Pairs each criterion of the tasks in one commit with what proved it. `proof` is the commit's, and so the weakest. */
export function taskProofsOf(
  tasks: readonly Task[],
  proof: Proof,
  facts: Pick<Facts, 'ownChecks'>,
  verdicts: readonly RecordedVerdict[],
): TaskProof[] {
  const last = verdicts.findLast((verdict) => verdict.by === 'reviewer');
  const review = proof === 'reviewed' || proof === 'tested' ? last?.passed && last.review : undefined;
  const answers = review ? evidenceFor(tasks, review) : [];
  return tasks.map((task, index) => {
    const own = proof !== 'unproved' && !whyUnproved(facts, task.id) ? 'tested' : proof;
    const general: Partial<Record<Proof, string>> = {
      tested: `\`${task.verify}\` fails before the work and passes after it.`,
      reviewed: 'The reviewer approved the task as a whole.',
      approved: 'You approved the work.',
    };
    const criteria = criteriaOf(task).map((criterion, at) => ({
      criterion,
      evidence: answers[index]?.[at] || (general[own] ?? null),
    }));
    return { taskId: task.id, proof: own, criteria };
  });
}
