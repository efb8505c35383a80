import { basename, relative } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { objection } from '../../../domain/pipeline/pipeline.ts';
import type { PipelineJob, RunOptions } from '../../../domain/run/spec.ts';
import { EXIT } from '../../../domain/run/stop-reason.ts';
import { describeUsage } from '../../../domain/run/usage.ts';
import { formatDuration, oneLine } from '../../../domain/text.ts';
import { describeFinding } from '../../../domain/verification/review.ts';
import { findPipeline, folderOf, listPipelines } from '../../api/pipeline/artifacts.ts';
import { branchFor, readObjective } from '../../api/pipeline/objective.ts';
import { type AgentOptions, agentOf, branchJob } from '../../api/pipeline/single-phase.ts';
import { openProject } from '../../api/plan/project.ts';
import { request } from '../../api/run/control.ts';
import { type Common, checkoutOf } from '../options.ts';
import { follow } from '../output/follow.ts';
import { labelled, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { perform, type RunFlags, start as startRun } from './run.ts';

type Choices = Pick<
  PipelineJob,
  'skipResearch' | 'skipAnalyze' | 'force' | 'approvePush' | 'prPerParent' | 'base'
>;

export async function start(
  common: Common,
  words: string[],
  all: RunFlags & Choices & { plan?: string; issue?: string },
): Promise<number> {
  const { plan, issue, skipResearch, skipAnalyze, force, approvePush, prPerParent, base, ...flags } = all;
  const choices = {
    kind: 'pipeline' as const,
    skipResearch,
    skipAnalyze,
    force,
    approvePush,
    prPerParent,
    base,
  };
  const given = issue === undefined ? words.join(' ') : issue.replace(/^(?=\d+$)/, '#');
  if ([words.length > 0, plan !== undefined, issue !== undefined].filter(Boolean).length > 1)
    throw new UserError('A pipeline starts from one thing.', 'Give an objective, --plan or --issue.');
  if (plan === undefined) {
    const objective = await readObjective(common.cwd, given);
    return startRun(
      common,
      { branch: branchFor(objective.title, objective.objective), job: { ...choices, ...objective } },
      flags,
    );
  }
  return startRun(common, await pipelineOfPlan(common.cwd, plan, choices), flags);
}

export async function pipelineOfPlan(
  cwd: string,
  plan: string | undefined,
  choices: Choices & Pick<PipelineJob, 'kind' | 'planApproved'>,
): Promise<Pick<RunOptions, 'plan' | 'branch' | 'job'>> {
  const { name, plan: read, paths } = await openProject({ cwd, plan });
  const heading = /^#+ +(.+)/m.exec(`${read.documents.objective ?? ''}\n${read.context}`)?.[1];
  const title = oneLine(
    heading && !/^(?:objective|plan|prd|tasks|todo)$/i.test(heading)
      ? heading
      : (read.tasks[0]?.title ?? name),
    100,
  );
  const branch = branchFor(basename(paths.plan).replace(/\.\w+$/, ''), `${name}\n${title}`);
  return { plan: paths.plan, branch, job: { ...choices, title, objective: '' } };
}

export async function review(
  common: Common,
  { branch, base, ...agent }: AgentOptions & { branch?: string; base?: string },
): Promise<number> {
  const checkout = checkoutOf(common);
  return perform(
    common,
    { ...(await branchJob(checkout, common.cwd, 'review', { branch, base })), ...agentOf(checkout, agent) },
    false,
  );
}

export async function scm(
  common: Common,
  { force, prPerParent, ...where }: Choices & { branch?: string },
): Promise<number> {
  const checkout = checkoutOf(common);
  const options = await branchJob(checkout, common.cwd, 'scm', where);
  const { pipeline, ending } =
    (options.job.head === checkout.spec.read()?.branch && checkout.snapshot.read()?.state) || {};
  const reviewed = listPipelines(checkout, common.cwd).filter(
    ({ branch, review }) => review && branch === options.job.head,
  );
  const objected = objection(reviewed.at(-1) ?? { review: null });
  if (pipeline && ending === null)
    throw new UserError('The pipeline of that branch is at work.', 'Watch it with `ralph attach`.');
  if (objected && !force) {
    say(
      `The branch is not published, as ${objected}. See \`ralph pipeline show ${reviewed.at(-1)?.id}\`. Fix it and \`ralph review\` again, or add --force.`,
    );
    return EXIT.needsPerson;
  }
  if (!pipeline || !ending || (!pipeline.review && !pipeline.unfinished) || prPerParent || where.base) {
    // No agent is asked, so none need be installed.
    return perform(
      common,
      { ...options, agentCommand: 'true', job: { ...options.job, ...(prPerParent && { prPerParent }) } },
      false,
    );
  }
  // The pipeline knows the findings and the cost, and so publishes its own branch.
  const spec = checkout.spec.read();
  if (spec?.options.job && force)
    checkout.spec.write({ ...spec, options: { ...spec.options, job: { ...spec.options.job, force } } });
  const since = new Date().toISOString();
  const atGate = pipeline.phase === 'review' || pipeline.phase === 'approve-push';
  await request(checkout, say, [{ kind: atGate ? 'proceed' : 'wake' }, { kind: 'resume' }]);
  return follow(checkout, common, 'Ctrl-C leaves the pipeline going.', { since });
}

export async function list(common: Common): Promise<undefined> {
  const pipelines = listPipelines(checkoutOf(common), common.cwd);
  if (common.json) return void printJson({ pipelines });
  if (pipelines.length === 0) print('There has been no pipeline here.');
  for (const { id, job, state, title, urls } of pipelines)
    print(
      `${paint('dim', id)} ${plain(`${job.padEnd(9)} ${state.replace('_', ' ').padEnd(11)} ${oneLine(title, 60)} ${urls.join(' ')}`.trimEnd())}`,
    );
  return undefined;
}

export const status = (common: Common): Promise<undefined> => show(common, undefined);

export async function show(common: Common, wanted: string | undefined): Promise<undefined> {
  const checkout = checkoutOf(common);
  const pipeline = findPipeline(checkout, common.cwd, wanted);
  const { id, title, state, phase, branch, usage, urls, phases, ending } = pipeline;
  const folder = folderOf(checkout, common.cwd, id);
  const findings = (pipeline.review && folder.findings(pipeline.review.commit).read()?.findings) || [];
  if (common.json) return void printJson({ ...pipeline, findings, folder: folder.dir });
  print(
    ...labelled([
      ['Pipeline', `${id}: ${title}`],
      ['State', `${state.replace('_', ' ')}${phase === 'end' ? '' : `, at ${phase}`}`],
      ['Branch', branch],
      ['Cost', describeUsage(usage)],
      ['URL', urls.join(' ')],
      ['Files', common.givenIn ? folder.dir : relative(common.cwd, folder.dir)],
    ]),
    '',
    ...phases.map(({ name, durationMs, tokens, costUsd }) => {
      const spent = tokens > 0 ? describeUsage({ inputTokens: tokens, outputTokens: 0, costUsd }) : '';
      return plain(`  ${name.padEnd(13)}${formatDuration(durationMs).padEnd(9)}${spent}`.trimEnd());
    }),
    ...(findings.length > 0
      ? [
          '',
          ...findings.map((finding) =>
            plain(`${describeFinding(finding)} [${finding.reviewers.join(', ')}]`),
          ),
        ]
      : []),
    ...(ending ? ['', plain(ending.message), `Next: ${plain(ending.next)}`] : []),
  );
  return undefined;
}
