import { basename, relative } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { readList } from '../../../activities/pipeline/calls.ts';
import { UserError } from '../../../domain/errors.ts';
import type { PipelineJob } from '../../../domain/run/spec.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { oneLine } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { requireValid } from '../../../workspace/plan/read.ts';
import {
  diffAgainst,
  formatOf,
  placesFor,
  renderDraft,
  requireVacant,
  type SpecFormat,
  writeAll,
} from '../../api/pipeline/drafts.ts';
import { type Objective, readObjective } from '../../api/pipeline/objective.ts';
import { type CarryOut, draftIn, runAside, seedFeature } from '../../api/pipeline/seed.ts';
import type { AgentOptions } from '../../api/pipeline/single-phase.ts';
import { openSettings, type Project } from '../../api/plan/project.ts';
import { openCurrentPlan } from '../../api/plan/tasks.ts';
import { type Common, checkoutOf } from '../options.ts';
import { isTerminal, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { perform } from './run.ts';

const QUESTIONS_ASKED = 5;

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

const aside = (
  common: Common,
  job: PipelineJob,
  agent: AgentOptions,
  plan?: string,
): ReturnType<typeof runAside> =>
  runAside(checkoutOf(common), { cwd: common.cwd, plan, job }, agent, shownBy(common));

async function askPerson(questions: readonly string[]): Promise<string[]> {
  const lines = createInterface({ input: process.stdin, output: process.stdout });
  lines.on('SIGINT', () => process.exit(EXIT.workLeft));
  const answers: string[] = [];
  for (const question of questions)
    answers.push((await lines.question(`${paint('bold', question)}\n> `)).trim());
  lines.close();
  return answers;
}

/** The answers become part of the objective, and of a PRD that is kept as written. */
async function interviewed(common: Common, aim: Objective, agent: AgentOptions): Promise<Objective | number> {
  const folder = await aside(common, { kind: 'interview', ...aim }, agent);
  if (typeof folder === 'number') return folder;
  const questions = readList(folder.answer('interview') ?? '', 'questions')?.slice(0, QUESTIONS_ASKED) ?? [];
  if (questions.length > 0) print('Leave an answer empty to let the planner decide.');
  const answers = await askPerson(questions);
  const settled = questions.flatMap((question, index) =>
    answers[index] ? `- ${question} ${answers[index]}` : [],
  );
  return settled.length === 0
    ? aim
    : { ...aim, objective: `${aim.objective}\n\nThe owner's answers:\n${settled.join('\n')}` };
}

function prdOf({ plan, name }: Project): Objective {
  const objective = (plan.documents.objective ?? plan.context.replace(/^## Tasks\s*$/m, '')).trim();
  if (objective === '') throw new UserError(`${name} has no PRD to plan from.`, 'Give an objective too.');
  return { title: oneLine(objective.replace(/^#+ */, '').split('\n')[0] ?? '', 100), objective, isPrd: true };
}

export async function spec(common: Common, words: string[], flags: SpecFlags): Promise<number> {
  const { format: named, regenerate, interview, yes, skipResearch, skipAnalyze, ...agent } = flags;
  const { cwd, json } = common;
  const old = regenerate ? (await openCurrentPlan({ cwd })).project : undefined;
  if (old) requireValid(old.plan, old.name);
  const { root, dir } = old ?? openSettings({ cwd });
  const format = old ? formatOf(old) : named;
  const asked = old && words.length === 0 ? prdOf(old) : await readObjective(cwd, words.join(' '));
  const places = old
    ? [old.paths.plan, ...(format === 'tasks.json' ? [old.paths.objective ?? `${dir}/.ralph/prd.md`] : [])]
    : placesFor(dir, format, asked.title);
  if (!old) requireVacant(places, cwd, asked.objective);
  const before = places.map(readText);

  const aim = interview && hasPerson(common) ? await interviewed(common, asked, agent) : asked;
  if (typeof aim === 'number') return aim;
  const job: PipelineJob = {
    kind: 'spec',
    ...aim,
    skipResearch,
    skipAnalyze,
    ...(old && { extends: 'finished' }),
  };
  const folder = await aside(common, job, agent, old?.paths.plan);
  if (typeof folder === 'number') return folder;

  const draft = draftIn(folder);
  const texts = await renderDraft(draft, format, places, old);
  const kept = `The draft is in ${relative(cwd, folder.dir)}.`;
  if (old) {
    for (const [file, text] of texts) (json ? say : print)(plain(await diffAgainst(root, file, text)));
    const [reply = ''] = yes ? ['y'] : hasPerson(common) ? await askPerson(['Replace the plan? (y/N)']) : [];
    if (!/^y/i.test(reply)) {
      say(
        `Nothing was changed${hasPerson(common) ? '' : ', as there was nobody to confirm; --yes drafts again and does not ask'}. ${kept}`,
      );
      return EXIT.needsPerson;
    }
    for (const [index, file] of places.entries())
      folder.write(`replaced/${basename(file)}`, before[index] ?? '');
  }
  const changed = places.find((file, index) => readText(file) !== before[index]);
  if (changed)
    throw new UserError(`${relative(cwd, changed)} has changed meanwhile, so nothing was overwritten.`, kept);
  writeAll(texts);
  const files = [...texts.keys()].map((file) => relative(cwd, file));
  if (json) printJson({ event: 'spec', files, tasks: draft.tasks });
  else
    print(
      ...draft.tasks.map(({ title }) => plain(`  ${title}`)),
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
