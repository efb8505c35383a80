import type { Command, Rejection } from '../../run/commands.ts';
import { shellQuote } from '../../text.ts';
import type { Explanation } from '../advice.ts';

export function describeRejection(rejection: Rejection, command: Command): Explanation {
  const taskId = 'taskId' in command ? command.taskId : '';
  const tryAgain = 'See `ralph status`, then try again.';
  switch (rejection) {
    case 'unsigned':
      return {
        message: "The run refused the command, because it is not signed with the run's key.",
        next: 'Use the same RALPH_HOME or RALPH_TEAM_KEY as the run.',
      };
    case 'other_run':
      return { message: 'Another run has started since this command read the status.', next: tryAgain };
    case 'repeated':
      return { message: 'The run has already received this command.', next: 'See `ralph status`.' };
    case 'run_closed':
      return { message: 'The run has just ended.', next: tryAgain };
    case 'no_gate':
      return { message: 'The pipeline is not waiting for approval.', next: 'See `ralph pipeline status`.' };
    case 'nothing_to_approve':
      return { message: `Nothing of ${taskId} waits for approval.`, next: 'See `ralph dead-letter list`.' };
    case 'agent_running':
      return {
        message: `An agent is working on ${taskId}.`,
        next: `Wait for it, or end it with \`ralph task release ${shellQuote(taskId)}\`, then try again.`,
      };
    case 'no_agent':
      return { message: `No agent is working on ${taskId} any more.`, next: 'See `ralph status`.' };
    case 'no_failed_attempt':
      return { message: `${taskId} has no failed attempt to diagnose.`, next: 'See `ralph status`.' };
    case 'not_set_aside':
      return { message: `${taskId} is not set aside.`, next: 'See `ralph dead-letter list`.' };
  }
}
