import { workRef } from '../attempt/attempt.ts';
import { type AttemptClass, lastFailure, type TaskRecord } from '../attempt/task-record.ts';
import { shellQuote } from '../text.ts';
import { type Diagnosis, REMEDIES, type Remedy } from './playbook.ts';
import { approvalOf } from './remediation.ts';

/** A task that waits for a person, as `.ralph/dead-letter.json` and `ralph dead-letter` show it. */
export interface DeadLetter {
  taskId: string;
  title: string;
  status: 'dead_letter' | 'blocked';
  cause: string;
  attempts: number;
  /** The git ref of its last attempt's work. */
  ref: string | null;
  question: string | null;
  diagnosis: Diagnosis | null;
  /** Why there is no diagnosis of its last attempt, if one was tried. */
  diagnosisFailure: string | null;
  /** The change to the plan that `ralph approve` would make. */
  proposal: Remedy | null;
  /** The ref of work that passed its checks but not its review, which `ralph approve` would land. */
  approvable: string | null;
  remediesTried: Remedy[];
  history: { attempt: number; class: AttemptClass; reason: string; ref: string }[];
  next: string;
}

export function refOf(record: TaskRecord): string | null {
  const last = record.history.at(-1);
  return last ? workRef(last.key) : null;
}

export function causeOf(record: TaskRecord): string {
  return record.recovery.remedy === 'ask' && record.question
    ? `its diagnosis asks: ${record.question}`
    : (lastFailure(record) ?? 'it could not be edited');
}

export function nextForPerson(record: TaskRecord): string {
  const id = shellQuote(record.taskId);
  const approval = approvalOf(record);
  if (approval) {
    const effect =
      'work' in approval
        ? `land attempt ${approval.work.key.number} despite its review`
        : REMEDIES[approval.proposal];
    return `See \`ralph dead-letter show ${id}\`; \`ralph approve ${id}\` will ${effect}.`;
  }
  if (record.question && record.setAside === 'blocked')
    return `Answer with \`ralph requeue ${id} --hint "…"\`.`;
  return `See \`ralph dead-letter show ${id}\`, then try again with \`ralph requeue ${id} --hint "…"\`.`;
}

export function deadLetterOf(record: TaskRecord, title: string): DeadLetter {
  const { taskId, attempts, question, history, recovery } = record;
  const approval = approvalOf(record);
  return {
    taskId,
    title,
    status: record.setAside ?? 'dead_letter',
    cause: causeOf(record),
    attempts,
    ref: refOf(record),
    question: record.setAside === 'blocked' ? question : null,
    diagnosis: recovery.diagnosis,
    diagnosisFailure: recovery.failure,
    proposal: approval && 'proposal' in approval ? approval.proposal : null,
    approvable: approval && 'work' in approval ? workRef(approval.work.key) : null,
    remediesTried: recovery.tried,
    history: history.map(({ key, reason, ...tried }) => ({
      attempt: key.number,
      class: tried.class,
      reason,
      ref: workRef(key),
    })),
    next: nextForPerson(record),
  };
}
