import { relative } from 'node:path';
import { EXIT, UserError } from '../../api/errors.ts';
import { describeFinding, describeUsage, formatDuration, oneLine } from '../../api/format/index.ts';
import { listPipelines, readPipeline } from '../../api/pipeline/artifacts.ts';
import { beginPublishing, type PublishOptions } from '../../api/pipeline/publish.ts';
import { type AgentOptions, agentOf, branchJob } from '../../api/pipeline/single-phase.ts';
import { type PipelineSettings, pipelineOfObjective, pipelineOfPlan } from '../../api/pipeline/start.ts';
import { type Common, checkoutOf } from '../options.ts';
import { follow } from '../output/follow.ts';
import { labelled, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { perform, type RunFlags, start as startRun } from './run.ts';

export async function start(
  common: Common,
  words: string[],
  all: RunFlags & PipelineSettings & { plan?: string; issue?: string },
): Promise<number> {
  const { plan, issue, skipResearch, skipAnalyze, force, approvePush, prPerParent, base, ...flags } = all;
  const settings = { skipResearch, skipAnalyze, force, approvePush, prPerParent, base };
  const given = issue === undefined ? words.join(' ') : issue.replace(/^(?=\d+$)/, '#');
  if ([words.length > 0, plan !== undefined, issue !== undefined].filter(Boolean).length > 1)
    throw new UserError('A pipeline starts from one thing.', 'Give an objective, --plan or --issue.');
  const subject =
    plan === undefined
      ? pipelineOfObjective(common.cwd, given, settings)
      : pipelineOfPlan(common.cwd, plan, settings);
  return startRun(common, await subject, flags);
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

export async function scm(common: Common, flags: PublishOptions): Promise<number> {
  const checkout = checkoutOf(common);
  const step = await beginPublishing(checkout, common.cwd, say, flags);
  if (step.kind === 'start') return perform(common, step.options, false);
  if (step.kind === 'resumed')
    return follow(checkout, common, 'Ctrl-C leaves the pipeline going.', { since: step.since });
  say(
    `The branch is not published, as ${step.objection}. See \`ralph pipeline show ${step.reviewId}\`. Fix it and \`ralph review\` again, or add --force.`,
  );
  return EXIT.needsPerson;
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
  const pipeline = readPipeline(checkoutOf(common), common.cwd, wanted);
  if (common.json) return void printJson(pipeline);
  const { id, title, state, phase, branch, usage, urls, phases, ending, findings, folder } = pipeline;
  print(
    ...labelled([
      ['Pipeline', `${id}: ${title}`],
      ['State', `${state.replace('_', ' ')}${phase === 'end' ? '' : `, at ${phase}`}`],
      ['Branch', branch],
      ['Cost', describeUsage(usage)],
      ['URL', urls.join(' ')],
      ['Files', common.givenIn ? folder : relative(common.cwd, folder)],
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
