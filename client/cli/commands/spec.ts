import { createInterface } from 'node:readline/promises';
import { EXIT } from '../../api/errors.ts';
import type { SpecFormat } from '../../api/pipeline/drafts.ts';
import { type CarryOut, seedFeature } from '../../api/pipeline/seed.ts';
import type { AgentOptions } from '../../api/pipeline/single-phase.ts';
import { writeSpec } from '../../api/pipeline/spec.ts';
import type { PipelineJob } from '../../api/types.ts';
import { type Common, checkoutOf } from '../options.ts';
import { isTerminal, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { perform } from './run.ts';

interface SpecFlags extends AgentOptions, Pick<PipelineJob, 'skipResearch' | 'skipAnalyze'> {
  format: SpecFormat;
  regenerate?: boolean;
  interview: boolean;
  yes?: boolean;
}

const hasPerson = ({ json }: Common): boolean => !json && isTerminal() && !!process.stdin.isTTY;

const shownBy =
  (common: Common): CarryOut =>
  (options) =>
    perform(common, options, false, { quiet: true }).finally(() => process.removeAllListeners('SIGINT'));

async function askPerson(questions: readonly string[]): Promise<string[]> {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  lines.on('SIGINT', () => process.exit(EXIT.workLeft));
  const answers: string[] = [];
  for (const question of questions)
    answers.push((await lines.question(`${paint('bold', question)}\n> `)).trim());
  lines.close();
  return answers;
}

function askInterviewQuestions(questions: readonly string[]): Promise<string[]> {
  if (questions.length > 0) print('Leave an answer empty to let the planner decide.');
  return askPerson(questions);
}

export async function spec(common: Common, words: string[], flags: SpecFlags): Promise<number> {
  const { format, regenerate, interview, yes, skipResearch, skipAnalyze, ...agent } = flags;
  const { cwd, json } = common;
  const objective = words.length > 0 ? words.join(' ') : undefined;
  const result = await writeSpec(
    { cwd, objective, format, regenerate, skipResearch, skipAnalyze, agent },
    {
      runJob: shownBy(common),
      interview: interview && hasPerson(common) ? askInterviewQuestions : undefined,
      async confirmReplace(diffs) {
        for (const diff of diffs) (json ? say : print)(plain(diff));
        if (yes || !hasPerson(common)) return !!yes;
        const [reply = ''] = await askPerson(['Replace the plan? (y/N)']);
        return /^y/i.test(reply);
      },
    },
  );
  if (result.kind === 'failed') return result.exitCode;
  if (result.kind === 'declined') {
    say(
      `Nothing was changed${hasPerson(common) ? '' : ', as there was nobody to confirm; --yes drafts again and does not ask'}. The draft is in ${result.draftFolder}.`,
    );
    return EXIT.needsPerson;
  }
  const { files, tasks } = result;
  if (json) printJson({ event: 'spec', files, tasks });
  else
    print(
      ...tasks.map(({ title }) => plain(`  ${title}`)),
      plain(`Wrote ${files.join(' and ')}.`),
      'Next: see its commands with `ralph validate`, then `ralph run --all`.',
    );
  return EXIT.done;
}

export async function seed(
  common: Common,
  words: string[],
  { plan, ...agent }: AgentOptions & { plan?: string },
): Promise<number> {
  const tasks = await seedFeature(
    checkoutOf(common),
    { cwd: common.cwd, plan },
    words.join(' '),
    agent,
    shownBy(common),
  );
  if (typeof tasks === 'number') return tasks;
  if (common.json) printJson({ event: 'seeded', tasks });
  else
    print(
      ...tasks.map(({ id, title, verify }) =>
        plain(`Added ${id}: ${title}${verify ? `\n  $ ${verify}` : ''}`),
      ),
    );
  return EXIT.done;
}
