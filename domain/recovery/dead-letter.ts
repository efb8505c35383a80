import type { z } from 'zod';
import { workRef } from '../attempt/attempt.ts';
import type { Failure } from '../attempt/failure.ts';
import type { personActionSchema } from '../attempt/schema.ts';
import { lastFailure, type TaskRecord } from '../attempt/task-record.ts';
import type { Regression } from '../regressions/regression.ts';
import { approvalOf } from './remediation.ts';

export type PersonAction = z.infer<typeof personActionSchema>;

/** Why a task is set aside. `plan_edit`: it has no failed attempt, and an edit to it could not be written. */
export type SetAsideCause =
  | Failure
  | { code: 'diagnosis_question'; detail: string }
  | { code: 'plan_edit' | 'taken_over' }
  | { code: 'regression'; regression: Regression; lastFailure: Failure | null };

/** The ref that holds the work of the task's last failed attempt. */
export function refOf(record: TaskRecord): string | null {
  const last = record.history.at(-1);
  return last ? workRef(last.key) : null;
}

export function causeOf(record: TaskRecord): SetAsideCause {
  if (record.takenOver) return lastFailure(record) ?? { code: 'taken_over' };
  if (record.recovery.remedy === 'ask' && record.question)
    return { code: 'diagnosis_question', detail: record.question };
  const { regression } = record;
  if (regression) return { code: 'regression', regression, lastFailure: lastFailure(record) };
  return lastFailure(record) ?? { code: 'plan_edit' };
}

export function personActionFor(record: TaskRecord): PersonAction {
  if (record.takenOver) return { code: 'hand_in' };
  if (lastFailure(record)?.code === 'environment') return { code: 'fix_environment' };
  const approval = approvalOf(record);
  if (!approval) return { code: record.question && record.setAside === 'blocked' ? 'answer' : 'requeue' };
  return 'work' in approval
    ? { code: 'approve_work', attempt: approval.work.key.number }
    : { code: 'approve_remedy', remedy: approval.proposal };
}
