import { relative } from 'node:path';
import { EXIT, UserError } from '../../api/errors.ts';
import { isFollowed, listFollowedPulls } from '../../api/forge/views.ts';
import { describeFinding } from '../../api/format/details.ts';
import { describeUsage, formatDuration, labelOf, oneLine } from '../../api/format/index.ts';
import { rejectDraft, showPlanAtGate, wasRevised } from '../../api/pipeline/gate.ts';
import { beginPublishing, type PublishOptions } from '../../api/pipeline/publish.ts';
import { listPipelines, readPipeline } from '../../api/pipeline/records.ts';
import { type AgentOptions, agentOf, branchJob } from '../../api/pipeline/single-phase.ts';
import { type PipelineSettings, pipelineOfObjective, pipelineOfPlan } from '../../api/pipeline/start.ts';
import { checkoutOf, type GlobalOptions } from '../options.ts';
import { follow } from '../output/follow.ts';
import { gateLines } from '../output/gate.ts';
import { labelled, paint, plain, print, printJson, say } from '../output/terminal.ts';
import { type RunFlags, runAndFollow, start as startRun } from './run/start.ts';

const ENDED_PULLS_SHOWN = 10;

export async function start(
  globals: GlobalOptions,
  words: string[],
  all: RunFlags & PipelineSettings & { plan?: string; issue?: string },
): Promise<number> {
  const {
    plan,
    issue,
    skipResearch,
    skipAnalyze,
    force,
    approvePush,
    prPerParent,
    base,
    follow,
    merge,
    ...flags
  } = all;
  const settings = { skipResearch, skipAnalyze, force, approvePush, prPerParent, base, follow, merge };
  const given = issue === undefined ? words.join(' ') : issue.replace(/^(?=\d+$)/, '#');
  if ([words.length > 0, plan !== undefined, issue !== undefined].filter(Boolean).length > 1)
    throw new UserError(
      'A pipeline takes only one of an objective, a plan and an issue.',
      'Give an objective, --plan or --issue.',
    );
  if (follow) await (await import('../../api/forge/prepare.ts')).requireFollowable(globals, settings);
  const subject =
    plan === undefined
      ? pipelineOfObjective(globals.cwd, given, settings)
      : pipelineOfPlan(globals.cwd, plan, settings);
  return startRun(globals, await subject, flags);
}

export async function reject(globals: GlobalOptions, { hint }: { hint: string }): Promise<number> {
  const checkout = checkoutOf(globals);
  const since = new Date().toISOString();
  await rejectDraft(checkout, say, hint);
  const exitCode = await follow(checkout, globals, 'Ctrl-C detaches, and the planner continues.', { since });
  return wasRevised(checkout) ? EXIT.done : exitCode;
}

export async function review(
  globals: GlobalOptions,
  { branch, base, ...agent }: AgentOptions & { branch?: string; base?: string },
): Promise<number> {
  const checkout = checkoutOf(globals);
  return runAndFollow(
    globals,
    { ...(await branchJob(checkout, globals.cwd, 'review', { branch, base })), ...agentOf(checkout, agent) },
    false,
  );
}

export async function scm(globals: GlobalOptions, flags: PublishOptions): Promise<number> {
  const checkout = checkoutOf(globals);
  const step = await beginPublishing(checkout, globals.cwd, say, flags);
  if (step.kind === 'start') return runAndFollow(globals, step.options, false);
  if (step.kind === 'resumed')
    return follow(checkout, globals, 'Ctrl-C detaches, and the pipeline continues.', { since: step.since });
  say(
    `The branch was not published, because ${step.objection}. See \`ralph pipeline show ${step.reviewId}\`. Fix the branch and run \`ralph review\` again, or add --force.`,
  );
  return EXIT.needsPerson;
}

export async function list(globals: GlobalOptions): Promise<undefined> {
  const pipelines = listPipelines(checkoutOf(globals), globals.cwd);
  const pullRequests = listFollowedPulls(checkoutOf(globals));
  if (globals.json) return void printJson({ pipelines, pullRequests });
  if (pipelines.length + pullRequests.length === 0) print('No pipeline has run in this project.');
  for (const { id, job, state, title, urls } of pipelines)
    print(
      `${paint('dim', id)} ${plain(`${job.padEnd(9)} ${labelOf(state).padEnd(11)} ${oneLine(title, 60)} ${urls.join(' ')}`.trimEnd())}`,
    );
  const shown = pullRequests.filter(
    ({ stage }, index) => isFollowed({ stage }) || index >= pullRequests.length - ENDED_PULLS_SHOWN,
  );
  if (shown.length > 0) print(...(pipelines.length > 0 ? [''] : []), 'Followed pull requests:');
  for (const { url, title, summary, trouble, needsPerson } of shown)
    print(
      plain(`${url} ${oneLine(title, 60)}`),
      `  ${paint(trouble || needsPerson ? 'yellow' : 'dim', trouble ?? summary)}`,
    );
  return undefined;
}

export const status = (globals: GlobalOptions): Promise<undefined> => show(globals, undefined);

export async function show(globals: GlobalOptions, wanted: string | undefined): Promise<undefined> {
  const pipeline = readPipeline(checkoutOf(globals), globals.cwd, wanted);
  const pullRequest = listFollowedPulls(checkoutOf(globals)).find(({ url }) => pipeline.urls.includes(url));
  if (globals.json) return void printJson({ ...pipeline, pullRequest });
  const atGate = wanted === undefined && (await showPlanAtGate(checkoutOf(globals)).catch(() => undefined));
  const { id, title, state, phase, branch, usage, urls, phases, ending, findings, folder } = pipeline;
  print(
    ...labelled([
      ['Pipeline', `${id}: ${title}`],
      ['State', `${labelOf(state)}${phase === 'end' ? '' : `, at ${phase}`}`],
      ['Branch', branch],
      ['Cost', describeUsage(usage)],
      ['URL', urls.join(' ')],
      ['Following', pullRequest && (pullRequest.trouble ?? pullRequest.summary)],
      ['Files', globals.originalCwd ? folder : relative(globals.cwd, folder)],
    ]),
    '',
    ...phases.map(({ name, durationMs, tokens, costUsd }) => {
      const spent =
        tokens > 0
          ? describeUsage({ inputTokens: tokens, outputTokens: 0, costUsd, estimated: usage.estimated })
          : '';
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
    ...(atGate ? ['', ...gateLines(atGate)] : []),
    ...(ending ? ['', plain(ending.message), `Next: ${plain(ending.next)}`] : []),
  );
  return undefined;
}
