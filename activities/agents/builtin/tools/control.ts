import * as z from 'zod';
import {
  describeOldFailures,
  failsOnlyAsBefore,
  mayBeTheGoal,
} from '../../../../domain/agent/conversation/old-failures.ts';
import { recallFacts, rememberFact } from '../../../../workspace/store/conversation/facts.ts';
import { baselineFor, runChecks } from './commands/checking.ts';
import { limitOutput, ToolError, tool } from './tool.ts';

const words = z.string().trim().min(1);

export const ask_user = tool(
  'Asks the user a question, and waits for the answer.',
  { question: words },
  ({ question }, { spec, call }) => {
    if (!spec.attended) return { output: question, effect: 'asks' };
    return call.answer === undefined
      ? { ask: { text: question, confirms: false } }
      : call.answer || 'The user gave no answer. Decide for yourself.';
  },
);

export const remember = tool(
  'Notes a fact about the project for later conversations. The same key replaces it, and an empty value forgets it.',
  { key: words.max(100), value: z.string().trim().max(2000) },
  ({ key, value }, { spec }) => {
    if (spec.dryRun) return 'This is a dry run, so nothing is noted.';
    rememberFact(spec.files.memory, key, value);
    return value ? 'Noted.' : 'Forgotten.';
  },
);

export const recall = tool(
  'Looks up noted facts.',
  { query: z.string().optional().describe('A part of the key or value; by default all') },
  ({ query = '' }, { spec }) => {
    const facts = recallFacts(spec.files.memory).filter((fact) =>
      fact.toLowerCase().includes(query.toLowerCase()),
    );
    return limitOutput(facts, () => 'There are more. Give a query.') || 'No such fact is noted.';
  },
);

export const declare_done = tool(
  'Ends your work. It runs the checks, and is refused while they have a failure that is yours to fix.',
  {
    summary: words.describe('What you did, for the user'),
    unrelated_failures: z.boolean().optional().describe('Set this only when a refusal offers it'),
  },
  async ({ summary, unrelated_failures }, ctx) => {
    const { turn, requestState } = ctx.conversation.state;
    if (turn?.calls.slice(0, ctx.index).some(({ result }) => result?.effect === 'missed'))
      throw new ToolError('Not done: an edit before this call failed. Make it first.');
    const checked = requestState.checksPassed && !ctx.call.begun ? undefined : await runChecks(ctx);
    if (!checked?.failed) return { output: summary, effect: 'done', checks: checked?.checks };
    const { checks } = checked;
    const before = checks && baselineFor(ctx, checks);
    const old = checks && describeOldFailures(before, checks);
    const refuse = (advice: string) => ({
      ...checked,
      output: `Not done: the checks fail. ${advice}\n${checked.output}`,
    });
    if (!checks || !failsOnlyAsBefore(before, checks))
      return refuse(
        old ? `${old} Fix what is new, or call declare_failed.` : 'Fix them, or call declare_failed.',
      );
    // In a run, the task is verified afterwards.
    const { attended, checks: configured } = ctx.spec;
    if (
      attended &&
      !unrelated_failures &&
      mayBeTheGoal(checks, ctx.conversation.state.requestText, !!configured)
    )
      return refuse(
        `${old} If the request is to fix that, fix it. If not, call declare_done again with unrelated_failures set to true.`,
      );
    return { output: summary, effect: 'done', checks, notice: `The checks still fail. ${old}` };
  },
);

export const declare_failed = tool(
  'Ends your work, because the task cannot be done.',
  { reason: words },
  ({ reason }) => ({ output: reason, effect: 'gave_up' }),
);
