import { createInterface } from 'node:readline/promises';
import { EXIT } from '../../../api/errors.ts';
import type { SpecFormat } from '../../../api/pipeline/drafts.ts';
import { type JobRunner, seedFeature } from '../../../api/pipeline/seed.ts';
import type { AgentOptions } from '../../../api/pipeline/single-phase.ts';
import { writeSpec } from '../../../api/pipeline/spec.ts';
import type { PipelineJob } from '../../../api/types.ts';
import type { GlobalOptions } from '../../options.ts';
import { isTerminal, paint, plain, print, printJson, say } from '../../output/terminal.ts';
import { runAndFollow } from '../run/start.ts';

interface SpecFlags extends AgentOptions, Pick<PipelineJob, 'skipResearch' | 'skipAnalyze'> {
  format: SpecFormat;
  regenerate?: boolean;
  plan?: string;
  interview: boolean;
  yes?: boolean;
}

const isInteractive = ({ json }: GlobalOptions): boolean => !json && isTerminal() && !!process.stdin.isTTY;

const jobRunner =
  (globals: GlobalOptions): JobRunner =>
  (options) =>
    runAndFollow(globals, options, false, { quiet: true }).finally(() =>
      process.removeAllListeners('SIGINT'),
    );

async function askUser(questions: readonly string[]): Promise<string[]> {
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
  return askUser(questions);
}

export async function spec(globals: GlobalOptions, words: string[], flags: SpecFlags): Promise<number> {
  const { format, regenerate, plan, interview, yes, skipResearch, skipAnalyze, ...agent } = flags;
  const { cwd, json } = globals;
  const objective = words.length > 0 ? words.join(' ') : undefined;
  const result = await writeSpec(
    { cwd, objective, format, regenerate, plan, skipResearch, skipAnalyze, agent },
    {
      runJob: jobRunner(globals),
      interview: interview && isInteractive(globals) ? askInterviewQuestions : undefined,
      async confirmReplace(diffs) {
        for (const diff of diffs) (json ? say : print)(plain(diff));
        if (yes || !isInteractive(globals)) return !!yes;
        const [reply = ''] = await askUser(['Replace the plan? (y/N)']);
        return /^y/i.test(reply);
      },
    },
  );
  if (result.kind === 'failed') return result.exitCode;
  if (result.kind === 'declined') {
    say(
      `Nothing was changed${isInteractive(globals) ? '' : ', because there was nobody to confirm; pass --yes to draft again and replace the plan without asking'}. The draft is in ${result.draftFolder}.`,
    );
    return EXIT.needsPerson;
  }
  const { files, tasks } = result;
  if (json) printJson({ event: 'spec', files, tasks });
  else
    print(
      ...tasks.map(({ title }) => plain(`  ${title}`)),
      plain(`Wrote ${files.join(' and ')}.`),
      "Next: review the plan's commands with `ralph validate`, then `ralph run --all`.",
    );
  return EXIT.done;
}

export async function seed(
  globals: GlobalOptions,
  words: string[],
  { plan, ...agent }: AgentOptions & { plan?: string },
): Promise<number> {
  const tasks = await seedFeature(
    { cwd: globals.cwd, plan, origin: globals.originalCwd },
    words.join(' '),
    agent,
    jobRunner({ ...globals, cwd: globals.originalCwd ?? globals.cwd }),
  );
  if (typeof tasks === 'number') return tasks;
  if (globals.json) printJson({ event: 'seeded', tasks });
  else
    print(
      ...tasks.map(({ id, title, verify }) =>
        plain(`Added ${id}: ${title}${verify ? `\n  $ ${verify}` : ''}`),
      ),
    );
  return EXIT.done;
}
