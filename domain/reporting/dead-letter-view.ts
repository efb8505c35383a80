import { workRef } from '../attempt/attempt.ts';
import type { AttemptClass, TaskRecord } from '../attempt/task-record.ts';
import { causeOf, personActionFor, refOf } from '../recovery/dead-letter.ts';
import type { Diagnosis, Remedy } from '../recovery/playbook.ts';
import { approvalOf } from '../recovery/remediation.ts';
import { repetitionOf } from './labels.ts';
import { describeFailure, describePersonAction, nextCommand } from './text/failure.ts';

/** A task that is set aside, as `.ralph/dead-letter.json` and `ralph dead-letter` show it. */
export interface DeadLetter {
  taskId: string;
  title: string;
  status: 'dead_letter' | 'blocked';
  cause: string;
  attempts: number;
  /** The git ref of the last attempt's work. */
  ref: string | null;
  question: string | null;
  diagnosis: Diagnosis | null;
  /** Why diagnosing the last attempt failed, if it did. */
  diagnosisFailure: string | null;
  /** The change to the plan that `ralph approve` would make. */
  proposal: Remedy | null;
  /** The ref of work that passed its checks but not its review, which `ralph approve` would land. */
  approvable: string | null;
  remediesTried: Remedy[];
  history: { attempt: number; class: AttemptClass; reason: string; repetition: string | null; ref: string }[];
  next: string;
  /** The one command to type next. */
  command: string;
}

export function deadLetterOf(record: TaskRecord, title: string): DeadLetter {
  const { taskId, attempts, question, history, recovery } = record;
  const approval = approvalOf(record);
  return {
    taskId,
    title,
    status: record.setAside ?? 'dead_letter',
    cause: describeFailure(causeOf(record)),
    attempts,
    ref: refOf(record),
    question: record.setAside === 'blocked' ? question : null,
    diagnosis: recovery.diagnosis,
    diagnosisFailure: recovery.failure,
    proposal: approval && 'proposal' in approval ? approval.proposal : null,
    approvable: approval && 'work' in approval ? workRef(approval.work.key) : null,
    remediesTried: recovery.tried,
    history: history.map((attempt) => ({
      attempt: attempt.key.number,
      class: attempt.class,
      reason: describeFailure(attempt.failure),
      repetition: repetitionOf(attempt),
      ref: workRef(attempt.key),
    })),
    next: describePersonAction(taskId, personActionFor(record)),
    command: nextCommand(taskId, personActionFor(record), causeOf(record)),
  };
}
