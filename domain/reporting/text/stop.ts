import type { Unusable } from '../../agent/provider.ts';
import { withRunName } from '../../run/name.ts';
import type { Budget } from '../../run/spending/budget.ts';
import { dollars } from '../../run/spending/usage.ts';
import type { RunState } from '../../run/state.ts';
import type { StopCategory, StopReason } from '../../run/stop-reason.ts';
import { formatDuration, listed, plural, shellQuote, withFullStop } from '../../text.ts';
import { type Advice, type AdviceContext, ANY_LOCAL_RUN, adviceFor, type Explanation } from '../advice.ts';
import { describeFailure, describePersonAction } from './failure.ts';
import { describeObjection, describePublication, describePublishObstacle } from './pipeline.ts';
import { describeFailingChecks, describeRegression } from './regression.ts';

/** A stop reason in words. It is the `ending` of `ralph status --json`. */
export interface StopText extends Explanation {
  reason: StopCategory;
}

const BUDGET_PARTS: Record<keyof Budget, { flag: string; show(amount: number): string }> = {
  costUsd: { flag: '--max-cost', show: dollars },
  tokens: { flag: '--max-tokens', show: (count) => plural(count, 'token') },
  timeMs: { flag: '--max-time', show: formatDuration },
};

export function describeBudget(budget: Budget): string[] {
  return (['costUsd', 'tokens', 'timeMs'] as const).flatMap((key) =>
    budget[key] === null ? [] : BUDGET_PARTS[key].show(budget[key]),
  );
}

export function describeStop(stop: StopReason, context: AdviceContext): StopText {
  const cause = describeCause(stop, context);
  const text = { ...cause, next: withRunName(cause.next, context.options.name) };
  const failing = 'failingChecks' in stop && stop.failingChecks;
  return failing ? { ...text, message: `${text.message} ${describeFailingChecks(failing)}` } : text;
}

function describeCause(stop: StopReason, context: AdviceContext): StopText {
  const advice = adviceFor(context);
  const { reason, publication } = stop;
  const published = publication && describePublication(publication, advice);
  if (published && stop.code === 'pipeline_done') return { reason, ...published };
  // A run that only verifies a hand-in has a limit that the user did not set.
  if (context.verifyOnly && stop.code === 'iteration_limit')
    return {
      reason,
      message: `The work that was handed in has been checked. The plan has ${plural(stop.tasksLeft, 'task')} left.`,
      next: `See what is left with \`ralph task list\`, or give it to an agent with ${advice.runAll}.`,
    };
  // `ralph task done` stops its own run, which would otherwise wait for the tasks that are set aside.
  if (context.verifyOnly && stop.code === 'stop_requested')
    return {
      reason,
      message: 'The run for the work that was handed in has ended.',
      next: `See what is left with \`ralph task list\`, or give it to an agent with ${advice.runAll}.`,
    };
  const { message, next } = explain(stop, advice);
  return {
    reason,
    message: published ? `${published.message} ${message}` : message,
    next: stop.noVerdict && !context.verifyOnly ? `${next} ${adviseOnNoVerdict(stop, context)}` : next,
  };
}

/** An agent command that was written only to build never gives a verdict, so no task could land. */
function adviseOnNoVerdict({ code }: StopReason, { reviewer, providers }: AdviceContext): string {
  const cause =
    (reviewer ?? providers?.[0])?.name === 'command'
      ? 'The agent command gave no verdict as the reviewer, which it must do when RALPH_ROLE is review (see `ralph help providers`).'
      : 'The reviewer gave no verdict.';
  const step =
    code === 'iteration_limit'
      ? 'add --no-review'
      : 'run `ralph resume --no-review` and `ralph requeue --all`';
  return `${cause} To land tasks without a review, as unproved, ${step}.`;
}

/** Only the message, which is the same for every kind of run. */
export function stopMessage(stop: StopReason): string {
  return describeStop(stop, ANY_LOCAL_RUN).message;
}

export function describeUndelivered(undelivered: RunState['undelivered']): string | null {
  if (undelivered === null) return null;
  if (undelivered.code === 'blocked') return undelivered.detail;
  return undelivered.code === 'needs_rebase'
    ? 'Landed work is still to be rebased on your new commits; `ralph resume` does that.'
    : 'A slow git hook or signing prompt was interrupted, so landed work or plan edits may not be synced yet; `ralph resume` does that.';
}

function explain(stop: StopReason, advice: Advice): Explanation {
  switch (stop.code) {
    case 'plan_done': {
      const skipped = stop.skipped > 0 ? `, ${stop.skipped} skipped` : '';
      return {
        message: `The plan is done: ${plural(stop.done, 'task')} finished${skipped}.`,
        next: `Review the commits with ${advice.log}.`,
      };
    }
    case 'pipeline_done':
      return {
        message:
          stop.findings === null
            ? 'The draft is ready.'
            : `The review has ${plural(stop.findings, 'finding')}, and no P1.`,
        next: 'Read the result above.',
      };
    case 'repair_done':
      return {
        message: stop.pushed
          ? `Pushed ${stop.pushed.slice(0, 7)} to the pull request.`
          : 'The round has ended, and nothing was pushed to the pull request.',
        next: 'See how each task ended with `ralph status`.',
      };
    case 'project_red':
      return {
        message: `No task is left, but the project check fails.${stop.failedBefore ? ' It already failed before this run.' : ''}`,
        next: 'Read its output with `ralph logs`, then fix it or add a task that does.',
      };
    case 'tasks_set_aside':
      return explainSetAside(stop);
    case 'too_many_set_aside':
      return {
        message: `Paused, because ${stop.limit} tasks are set aside.`,
        next: 'See `ralph dead-letter list`, then requeue or skip them.',
      };
    case 'same_failure':
    case 'same_diagnosis': {
      const cause =
        stop.code === 'same_failure'
          ? `${describeFailure(stop.failure)}, in the same way each time`
          : stop.detail;
      return {
        message: `Paused, because ${listed(stop.taskIds)} failed for one cause: ${withFullStop(cause)}`,
        next: 'See `ralph dead-letter list`. Fix that cause and run `ralph requeue --all`, or continue anyway with `ralph resume`.',
      };
    }
    case 'provider_unusable':
      return { message: stop.detail, next: describeProviderFix(stop, advice) };
    case 'provider_busy':
      return {
        message: `The provider has refused work for ${formatDuration(stop.forMs)}: ${stop.detail}`,
        next: `Once it is back, run ${advice.resume}.`,
      };
    case 'iteration_limit':
      return {
        message: `Reached the limit of ${plural(stop.limit, 'iteration')} with ${plural(stop.tasksLeft, 'task')} left.`,
        next: `Run the rest with ${advice.runAll}.`,
      };
    case 'budget_spent': {
      const { flag, show } = BUDGET_PARTS[stop.limit];
      return {
        message: `The budget of ${show(stop.amount)} is spent. Unfinished work is kept.`,
        next: advice.raiseBudget(flag),
      };
    }
    case 'plan_approval':
      return {
        message: `The plan waits for you. You can edit it first: ${stop.file}`,
        next: 'Run it with `ralph approve`.',
      };
    case 'invalid_draft':
      return { message: stop.detail, next: 'Correct it, then run `ralph approve`.' };
    case 'no_plan':
      return {
        message: `The planner gave no valid plan in ${stop.tries} tries: ${stop.detail}. Nothing was overwritten.`,
        next: `Its last answer is in .ralph/pipelines/${stop.pipelineId}/answers/. Try again, with a narrower objective or another --model.`,
      };
    case 'push_approval':
      return {
        message: 'The branch is ready, and has not been pushed.',
        next: 'Publish it with `ralph approve`.',
      };
    case 'review_failed':
      return {
        message: `The review objects: ${describeObjection(stop.review)}.`,
        next: 'Fix the findings and review again. `ralph run --review --force` starts regardless.',
      };
    case 'review_blocks_publishing':
      return {
        message: `The branch is not published, because ${describeObjection(stop.review)}.`,
        next: 'See `ralph pipeline show`. Fix the branch and `ralph resume`, or publish it regardless with `ralph scm --force`.',
      };
    case 'publish_blocked':
      return describePublishObstacle(stop.obstacle, advice);
    case 'error':
      return {
        message: stop.detail,
        next: stop.advice
          ? withResume(stop.advice, advice)
          : `Run \`ralph doctor\` to look for the cause, then run ${advice.resume}.`,
      };
    case 'stop_requested':
      return { message: 'Stopped on request. Unfinished work is kept.', next: advice.toContinue };
    case 'pause_expired':
      return { message: 'Stopped after a week on pause.', next: advice.toContinue };
    case 'workflow_lost':
      return {
        message:
          'The workflow was terminated, or its history was lost or could not be replayed. Its work is kept.',
        next: advice.toContinue,
      };
    case 'checkout_moved':
      return {
        message: `${stop.root} has been moved or deleted. The agent's work is kept.`,
        next: `Run ${advice.resume} in the repository's new folder.`,
      };
    case 'processes_gone':
      if (stop.stillRunning)
        return {
          message: `ralph's worker is gone, but ${stop.stillRunning === 1 ? 'an agent or a check is' : `${stop.stillRunning} agents or checks are`} still running, and nothing can land.`,
          next: `Run ${advice.resume} to take that work in, or \`ralph stop --now\` to end it.`,
        };
      return {
        message: "The run's processes are gone. Its work is kept.",
        next: stop.log ? `${advice.toContinue} If you did not end them, see ${stop.log}.` : advice.toContinue,
      };
    case 'migrated':
      return stop;
  }
}

/**
 * An error's remedy ends in `ralph run`, which is right where no run has started, as in `ralph doctor`. After a
 * stop, that command would forget the run's options. `ralph resume` keeps them, but takes few new ones.
 */
function withResume(remedy: string, { resume }: Advice): string {
  const reworded = remedy.replace(/(?<=\brun )`ralph run`(?: again)?/g, resume);
  return reworded !== remedy && /\b(?:pass|with) `?--\w/.test(remedy)
    ? `${reworded} To use that option, add it to the command that started this run.`
    : reworded;
}

function explainSetAside({
  taskIds,
  blocked,
  waiting,
  action,
  regression,
  forPerson,
}: Extract<StopReason, { code: 'tasks_set_aside' }>): Explanation {
  const marked = blocked - (forPerson?.count ?? 0);
  const parts = [
    taskIds.length > 0 && `${listed(taskIds)} set aside`,
    marked > 0 && `${marked} marked as blocked in the plan`,
    forPerson && `${plural(forPerson.count, 'task')} for a person`,
    waiting > 0 && `${waiting} waiting on ${taskIds.length + blocked === 1 ? 'it' : 'them'}`,
  ];
  const broken = regression ? ` ${describeRegression(regression)}.` : '';
  const message = `No task can run: ${parts.filter(Boolean).join(', ')}.${broken}`;
  if (forPerson?.due && taskIds.length === 0) {
    const { taskId, where, reason } = forPerson;
    return {
      message,
      next: `${taskId}, ${where} of the plan, is ${reason}. Or leave it out with \`ralph task skip ${shellQuote(taskId)}\`. Then run \`ralph run\` again.`,
    };
  }
  if (taskIds.length === 0)
    return {
      message,
      next: 'See which with `ralph task list`. Then start one with `ralph requeue ID`, or leave it out with `ralph task skip ID`.',
    };
  return {
    message,
    next: action
      ? describePersonAction(taskIds[0] ?? '', action)
      : 'See why with `ralph dead-letter list`, then try again with `ralph requeue ID --hint "…"`.',
  };
}

export function describeProviderFix(
  { fix, advice: own }: Pick<Unusable, 'fix' | 'advice'>,
  advice: Pick<Advice, 'resume' | 'thenResumeWithNewEnvironment'>,
): string {
  if (own) return `${own} Then run ${advice.resume}.`;
  switch (fix) {
    case 'key':
      return `Log in or correct the key${advice.thenResumeWithNewEnvironment}`;
    case 'credit':
      return `Add credit to the account, then run ${advice.resume}.`;
    case 'model':
      return 'Start again with `ralph run` and a --model that the provider has.';
    case 'program':
      return `Fix the agent's command, then run ${advice.resume}, or \`ralph run\` with other options.`;
  }
}
