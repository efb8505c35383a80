import type { AgentOutcome } from '../../../domain/agent/provider.ts';
import { shell } from '../../../workspace/process/supervise.ts';
import type { OutputReader, Provider } from './provider.ts';

/** The exit status EX_TEMPFAIL from sysexits.h. */
const TRY_LATER = 75;
const ANSWER_CHARACTERS = 256_000;

export const command: Provider = {
  program: null,
  reports: { tokens: false, cost: false },
  offers: { effort: true, turns: false },
  keys: () => ['RALPH_API_KEY'],
  invoke: ({ command, model, effort }) => ({
    argv: shell(command),
    env: { ...(model && { RALPH_MODEL: model }), ...(effort && { RALPH_EFFORT: effort }) },
  }),
  reader,
};

/** An agent in an editor's chat. It receives its prompt through a handoff and leaves its answer in a file. */
export const ide: Provider = {
  program: null,
  reports: { tokens: false, cost: false },
  offers: { effort: false, turns: false },
  keys: () => [],
  reader,
};

function reader(): OutputReader {
  let answer = '';
  return {
    line(text) {
      answer += `${text.slice(-ANSWER_CHARACTERS)}\n`;
      if (answer.length > 2 * ANSWER_CHARACTERS) answer = answer.slice(-ANSWER_CHARACTERS);
      return [{ type: 'text', text }];
    },
    exit(exitCode) {
      const later: AgentOutcome = {
        kind: 'busy',
        cause: 'limit',
        reason: 'the agent asked to be tried again later',
        retryAt: null,
      };
      const failed: AgentOutcome = { kind: 'failed', reason: `the agent exited with status ${exitCode}` };
      const outcome =
        exitCode === 0 ? { kind: 'finished' as const } : exitCode === TRY_LATER ? later : failed;
      return [{ type: 'outcome', outcome, answer }];
    },
  };
}
