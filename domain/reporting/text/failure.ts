import type { ReviewReason } from '../../attempt/failure.ts';
import type { PersonAction, SetAsideCause } from '../../recovery/dead-letter.ts';
import { REMEDIES } from '../../recovery/playbook.ts';
import { plural, shellQuote } from '../../text.ts';
import { TAKEN_OVER } from '../labels.ts';
import { describeRegression } from './regression.ts';

const REVIEW_REASONS: Record<ReviewReason['code'], (detail: string) => string> = {
  gate: (finding) => finding,
  fails_with_base_tests: () => 'the checks pass only with the changes to existing tests or check settings',
  tests_missing: (count) =>
    `${plural(Number(count), 'test')} ran before this work and no longer ${count === '1' ? 'runs' : 'run'}`,
  new_failures: () => 'tests or test files fail that did not fail before this work',
  fails_on_both: () =>
    'the project check fails both before and after this work, and its test results do not show why',
  check_removed: (kind) => `the work removes the project's ${kind} check`,
  new_check_fails: (kind) => `the work adds a ${kind} check that fails`,
  no_changes: () => 'the work changes nothing, so the task must already be satisfied',
  no_check: () => 'no check proves this task',
  check_passed_before: () => "the task's check already passed before this work",
  check_needs_new_tests: () => "the task's check passes only with tests or scripts that the builder wrote",
  check_flaky: () => "the task's check both fails and passes on the same files",
  review_each: () => 'every task is reviewed',
};

export function describeReviewReason({ code, detail = '' }: ReviewReason): string {
  return REVIEW_REASONS[code](detail);
}

/** A clause in lower case that says why an attempt did not land, or why a task is set aside. */
export function describeFailure(failure: SetAsideCause): string {
  const agentError = 'agentError' in failure && failure.agentError;
  const cause = agentError ? `${describeCause(failure)} (${agentError})` : describeCause(failure);
  return 'checkoutChanges' in failure && failure.checkoutChanges
    ? `${cause}; meanwhile ${failure.checkoutChanges} changed in the main checkout, but only changes in the agent's own working folder count`
    : cause;
}

function describeCause(failure: SetAsideCause): string {
  switch (failure.code) {
    case 'no_changes':
      return 'the agent changed nothing';
    case 'review_rejected':
    case 'no_verdict': {
      const why = describeReviewReason(failure.reviewReason ?? { code: 'review_each' });
      const verdict = failure.code === 'no_verdict' ? 'gave no verdict' : 'rejected it';
      return `${why}, and the reviewer ${verdict}: ${failure.detail}`;
    }
    case 'unfinished':
      return 'the work is unfinished, and no check proves it';
    case 'hook_rewrites':
      return 'a commit hook rewrites the code on every commit';
    case 'task_changed':
      return 'the task has been changed in the plan meanwhile';
    case 'branch_moved':
      return `the branch ${failure.detail} was moved, or checked out and edited, meanwhile`;
    case 'conflict':
      return `it conflicts with what has landed meanwhile, in ${failure.detail}`;
    case 'fails_with_others':
      return `it passes alone, but combined with the branch's newer commits ${failure.detail}`;
    case 'question':
      return `the agent asks: ${failure.detail}`;
    case 'diagnosis_question':
      return `its diagnosis asks: ${failure.detail}`;
    case 'blocked':
      return `the agent says that it cannot go on: ${failure.detail}`;
    case 'declined':
      return `the agent finds no change to be right: ${failure.detail}`;
    case 'hosts_lost':
      return `${failure.detail} hosts in a row were lost while they worked on it`;
    case 'error':
      return `one of ralph's steps kept failing: ${failure.detail.replace(/\.$/, '')}`;
    case 'regression': {
      const { regression, lastFailure } = failure;
      return lastFailure
        ? `${describeRegression(regression)}, and the repair did not land: ${describeFailure(lastFailure)}`
        : `${describeRegression(regression)}, after earlier repairs of that check were undone too`;
    }
    case 'taken_over':
      return TAKEN_OVER;
    case 'plan_edit':
      return 'it could not be edited in the plan';
    case 'unusable_files':
    case 'gate':
    case 'check':
    case 'environment':
    case 'commit':
    case 'migrated':
      return failure.detail;
  }
}

export function describePersonAction(taskId: string, action: PersonAction): string {
  const id = shellQuote(taskId);
  const show = `See \`ralph dead-letter show ${id}\``;
  switch (action.code) {
    case 'approve_work':
      return `${show}; \`ralph approve ${id}\` will land attempt ${action.attempt} without a reviewer's approval.`;
    case 'approve_remedy':
      return `${show}; \`ralph approve ${id}\` will ${REMEDIES[action.remedy]}.`;
    case 'answer':
      return `Answer with \`ralph requeue ${id} --hint "…"\`.`;
    case 'hand_in':
      return `Land your work with \`ralph task done ${id}\`, or hand it back with \`ralph requeue ${id}\`. \`ralph task open ${id}\` shows its folder.`;
    case 'fix_environment':
      return `Fix that, then run \`ralph requeue ${id}\` to check the finished work again.`;
    case 'requeue':
      return `${show}, then try again with \`ralph requeue ${id} --hint "…"\`.`;
  }
}

/** The one command to type next for a task that is set aside. */
export function nextCommand(taskId: string, action: PersonAction, cause: SetAsideCause): string {
  const id = shellQuote(taskId);
  // ralph lets a person overrule a reviewer, but does not suggest that command.
  const approves =
    action.code === 'approve_remedy' || (action.code === 'approve_work' && cause.code !== 'review_rejected');
  if (approves) return `ralph approve ${id}`;
  if (action.code === 'hand_in') return `ralph task done ${id}`;
  if (action.code === 'fix_environment') return `ralph requeue ${id}`;
  if (cause.code === 'blocked') return `ralph requeue ${id} --hint "what has changed"`;
  return `ralph requeue ${id} --hint "${action.code === 'answer' ? 'your answer' : 'what to do differently'}"`;
}
