import * as z from 'zod';
import { recallFacts, rememberFact } from '../../../../workspace/store/conversation/facts.ts';
import { runChecks } from './running.ts';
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
  'Ends your work. It runs the checks, and is refused while they fail.',
  { summary: words.describe('What you did, for the user') },
  async ({ summary }, ctx) => {
    const { turn, requestState } = ctx.conversation.state;
    if (turn?.calls.slice(0, ctx.index).some(({ result }) => result?.effect === 'missed'))
      throw new ToolError('Not done: an edit before this call failed. Make it first.');
    const checked = requestState.checksPassed && !ctx.call.begun ? undefined : await runChecks(ctx);
    if (!checked?.failed) return { output: summary, effect: 'done' };
    return {
      ...checked,
      output: `Not done: the checks fail. Fix them, or call declare_failed.\n${checked.output}`,
    };
  },
);

export const declare_failed = tool(
  'Ends your work, because the task cannot be done.',
  { reason: words },
  ({ reason }) => ({ output: reason, effect: 'gave_up' }),
);
