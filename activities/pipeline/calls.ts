import * as z from 'zod';
import type { Template } from '../../domain/agent/provider.ts';
import { closingJson } from '../../domain/attempt/builder-report.ts';
import { LENSES } from '../../domain/pipeline/findings.ts';
import type { PipelineCall } from '../../domain/pipeline/pipeline.ts';
import { type Draft, MAX_DRAFT_TASKS, readDraft } from '../../domain/plan/draft.ts';
import type { Task } from '../../domain/plan/task.ts';
import { listed, oneLine, shorten } from '../../domain/text.ts';
import { plainReviewForm } from '../../domain/verification/review/form.ts';
import { readReview } from '../../domain/verification/review/review.ts';
import { formatDraft } from '../../workspace/formatters/draft.ts';
import { changesBetween } from '../../workspace/git/changes.ts';
import { launch } from '../../workspace/git/launcher/launcher.ts';
import { filesAround } from '../../workspace/git/project-files.ts';
import { closeLog, readEnds } from '../../workspace/store/run-files/logs.ts';
import { withScratchFile } from '../../workspace/store/scratch.ts';
import type { RunContext } from '../context.ts';
import type { AskRequest } from '../contract.ts';
import { jobOf, prdOf } from './branch.ts';
import { digestOfDraft, type PipelineFolder } from './folder.ts';
import { reviseTasks } from './revision.ts';

export interface CallContext extends AskRequest {
  run: RunContext;
  folder: PipelineFolder;
  /** The agent may run the product in its temporary worktree. */
  runsProduct: boolean;
}

/** The prompt for one kind of call, and how to validate and store its answer. `accept` is safe to repeat. */
interface CallHandler {
  template: Template;
  answerSchema?: z.ZodType;
  view(context: CallContext): Promise<Record<string, unknown>>;
  accept(answer: string, context: CallContext): Promise<{ count: number } | { problems: string[] }>;
}

const RESEARCH_CHARACTERS = 12_000;
const DIFF_BYTES_AT_EACH_END = 100_000;

export const readList = (answer: string, key: string): string[] | undefined =>
  z
    .object({ [key]: z.array(z.string()) })
    .safeParse(closingJson(answer))
    .data?.[key]?.slice(0, 30)
    .map((item) => oneLine(item, 600));

const listOf =
  (key: string): CallHandler['accept'] =>
  async (answer) => {
    const items = readList(answer, key);
    return items ? { count: items.length } : { problems: [`the answer does not end with {"${key}": [...]}`] };
  };

const objectiveView = async ({ run }: CallContext): Promise<Record<string, unknown>> => ({
  objective: jobOf(run).objective,
});

/** The existing tasks that a draft adds to. */
async function knownTasks({ run, call, head }: CallContext): Promise<Task[]> {
  const wanted = call.kind === 'replenish' ? 'all' : jobOf(run).extends;
  const inCheckout = call.kind !== 'replenish' && wanted && run.plans.inCheckout();
  const tasks =
    (inCheckout ? await run.plans.parse(inCheckout) : wanted && (await run.planIfAny(head)))?.tasks ?? [];
  return wanted === 'finished' ? tasks.filter(({ status }) => status === 'done') : tasks;
}

const needsPrd = ({ run, call }: CallContext): boolean =>
  call.kind !== 'replenish' && jobOf(run).extends !== 'all' && !jobOf(run).isPrd;

async function shellProblems({ tasks }: Draft): Promise<string[]> {
  const problems: string[] = [];
  for (const { id, check } of tasks) {
    const { exitCode } = await launch(['/bin/sh', '-n', '-c', check], { cwd: '/', timeoutMs: 10_000 });
    if (exitCode !== 0) problems.push(`the check of ${id} is not a valid shell command`);
  }
  return problems;
}

/** The user may have edited these files at the gate. */
const draftAsEdited = (folder: PipelineFolder): string =>
  `${folder.read('prd.md')}\n${folder.read('tasks.json')}`;

const planning: CallHandler = {
  template: 'plan',
  async view(context) {
    const { run, folder, call, head } = context;
    const replenishing = call.kind === 'replenish';
    const known = await knownTasks(context);
    const refining = call.kind === 'refine';
    return {
      objective: replenishing ? prdOf(await run.planIfAny(head)) : jobOf(run).objective,
      replenishing,
      needsPrd: needsPrd(context),
      known: known.map(({ id, title, status }) => `- ${id} (${status}): ${title}`).join('\n'),
      research: ['repository', 'practice']
        .map((lens) => shorten(folder.answer(`research-${lens}`) ?? '', RESEARCH_CHARACTERS))
        .join('\n\n')
        .trim(),
      draft: refining ? folder.read('draft.json') : call.kind === 'revise' && draftAsEdited(folder),
      gaps: refining ? readList(folder.answer('analyze') ?? '', 'gaps') : call.hint && [call.hint],
      rejected: call.kind === 'revise',
      crews: Object.entries(run.spec.crews)
        .map(([name, { instructions }]) => `- ${name}: ${oneLine(instructions)}`)
        .join('\n'),
      projectCheck: run.spec.projectCheck,
      most: MAX_DRAFT_TASKS,
    };
  },
  async accept(answer, context) {
    const { run, folder, call } = context;
    const replenishing = call.kind === 'replenish';
    const read = readDraft(answer, {
      known: await knownTasks(context),
      needsPrd: needsPrd(context),
      mayBeEmpty: replenishing,
    });
    if ('problems' in read) return read;
    const problems = await shellProblems(read.draft);
    if (problems.length > 0) return { problems };

    const job = jobOf(run);
    const draft = { ...read.draft, prd: job.isPrd ? job.objective : read.draft.prd };
    const tasks =
      call.kind === 'revise' ? await reviseTasks(run, folder, call.name, draft.tasks) : draft.tasks;
    folder.write(replenishing ? `${call.name}.json` : 'draft.json', `${JSON.stringify(draft, null, 2)}\n`);
    if (!replenishing) {
      const { project } = run.spec;
      const files = await filesAround(run.git, context.head, project);
      const { plan, prd } = await formatDraft(files, project, { ...draft, tasks });
      folder.write('tasks.json', plan);
      folder.write('prd.md', prd);
      const digest = digestOfDraft({ plan, objective: prd, progress: null });
      folder.shown.write({ version: 1, runId: run.spec.runId, digest });
    }
    return { count: draft.tasks.length };
  },
};

const reviewing: CallHandler = {
  template: 'branch-review',
  answerSchema: plainReviewForm,
  async view({ run, call: { lens = '' }, base, head, runsProduct }) {
    const plan = await run.planIfAny(head);
    const files = (await changesBetween(run.git, base, head))
      .map(({ path }) => path)
      .filter((path) => !/(?:^|\/)\.ralph\//.test(path));
    const code = [
      '.',
      ':(exclude,glob)**/.ralph/**',
      ':(exclude,glob)**/*[.-]lock',
      ':(exclude,glob)**/*-lock.*',
    ];
    const diff = await withScratchFile(async (file) => {
      await run.git.run([
        'diff-tree',
        '--patch',
        '--find-renames',
        `--output=${file}`,
        base,
        head,
        '--',
        ...code,
      ]);
      closeLog(file);
      return readEnds(file, DIFF_BYTES_AT_EACH_END).toString().trimEnd();
    });
    const tasks = (done: boolean): string =>
      (plan?.tasks ?? [])
        .filter(({ status }) => (status === 'done') === done)
        .map(({ id, title, acceptance }) => `- ${id}: ${[title, ...acceptance].join('; ')}`)
        .join('\n');
    return {
      lens: LENSES[lens] ?? `the use of ${lens}: its idioms, types, error handling and usual pitfalls`,
      runsProduct,
      prd: lens === 'requirements' ? prdOf(plan) : shorten(prdOf(plan), 4000),
      finished: lens === 'requirements' && tasks(true),
      unfinished: tasks(false),
      files: listed(files, 300),
      diff,
    };
  },
  async accept(answer) {
    const review = readReview(answer);
    if (review && (review.verdict === 'approve' || review.findings.length > 0))
      return { count: review.findings.length };
    return {
      problems: [
        review
          ? 'the answer rejects the branch but lists no finding'
          : 'the answer does not end with a verdict',
      ],
    };
  },
};

export const CALL_HANDLERS: Record<PipelineCall['kind'], CallHandler> = {
  interview: { template: 'interview', view: objectiveView, accept: listOf('questions') },
  research: {
    template: 'research',
    view: async (context) => ({
      ...(await objectiveView(context)),
      practice: context.call.lens === 'practice',
    }),
    accept: async (answer) => (answer.trim() ? { count: 1 } : { problems: ['the answer is empty'] }),
  },
  draft: planning,
  analyze: {
    template: 'analyze',
    view: async (context) => ({
      ...(await objectiveView(context)),
      draft: context.folder.read('draft.json'),
    }),
    accept: listOf('gaps'),
  },
  refine: planning,
  revise: planning,
  replenish: planning,
  review: reviewing,
};
