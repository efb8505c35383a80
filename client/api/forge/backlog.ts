// `ralph backlog start` and `stop`.
import { rmSync } from 'node:fs';
import { examineWaiting } from '../../../activities/forge/backlog/waiting.ts';
import { type BacklogInput, firstBacklogState } from '../../../domain/backlog/state.ts';
import { UserError } from '../../../domain/errors.ts';
import type { FollowSpec } from '../../../domain/follow/spec.ts';
import type { PipelineJob, RunOptions } from '../../../domain/run/spec.ts';
import { oneLine } from '../../../domain/text.ts';
import { openForge } from '../../../workspace/github/index.ts';
import { teamBacklogFile } from '../../../workspace/remote/run-links.ts';
import { openCheckout } from '../context.ts';
import type { SummaryRow } from '../preflight/summary.ts';
import type { Say } from '../run/runtime.ts';
import { mergeOptions } from '../run/start.ts';
import { earlierOptions, explainForgeError, locateProject, prepareSpec } from './prepare.ts';
import { type ForgeTarget, withWorkflows } from './target.ts';
import { type BacklogView, backlogView } from './views.ts';

export interface BacklogRequest
  extends Pick<PipelineJob, 'merge' | 'base' | 'skipResearch' | 'skipAnalyze' | 'force' | 'approvePush'> {
  /** Without one, the last backlog continues, with its own options where this request has none. */
  label?: string;
  maxIssues?: number;
  maxPulls?: number;
  maxDailyCost?: number;
  /** Reads the issues, and starts nothing. */
  dryRun?: boolean;
  /** The options of each issue's runs. The budget is for each issue. */
  options: Omit<RunOptions, 'cwd'>;
}

const DEFAULTS = { maxIssues: 2, maxPulls: 5 };

async function withEarlierOptions(
  target: ForgeTarget,
  request: BacklogRequest,
  say: Say,
): Promise<BacklogRequest & { label: string }> {
  if (request.label !== undefined) return { ...request, label: request.label };
  return withWorkflows(target, say, async (workflows) => {
    const last = await workflows.readBacklog();
    if (!last)
      throw new UserError(
        'No backlog has been started here.',
        'Name the label of the issues to take, as in --label ralph.',
      );
    const { label, merge, maxIssues, maxPulls, dailyCostUsd } = last.rules;
    const { pipeline } = await workflows.readSpec(last.spec);
    const { cwd, ...options } = mergeOptions(await earlierOptions(workflows, target.cwd, last), {
      cwd: target.cwd,
      ...request.options,
    });
    const given = Object.fromEntries(Object.entries(request).filter(([, value]) => value !== undefined));
    return {
      ...pipeline,
      merge,
      maxIssues,
      maxPulls,
      maxDailyCost: dailyCostUsd ?? undefined,
      ...given,
      label,
      options,
    };
  });
}

/** Makes this clone's dashboard and editor show the backlog where it now runs. */
function rememberTarget({ cwd, remote }: ForgeTarget): void {
  const checkout = openCheckout(cwd).main;
  const file = teamBacklogFile(checkout);
  checkout.home.create();
  if (remote && remote.url === undefined) file.write({ version: 1 });
  else rmSync(file.path, { force: true });
}

/** Starts the backlog, or gives the one that is running these settings. Returns it with the issues that it has found. */
export async function startBacklog(
  target: ForgeTarget,
  asked: BacklogRequest,
  say: Say,
): Promise<{ backlog: BacklogView; rows: SummaryRow[]; labelled: number }> {
  const request = await withEarlierOptions(target, asked, say);
  const { label, merge, skipResearch, skipAnalyze, force, approvePush, maxDailyCost, dryRun } = request;
  if (label.trim() === '' || label.includes(','))
    throw new UserError(
      `"${oneLine(label, 60)}" is not the name of one label.`,
      'Give one, as in --label ralph.',
    );
  const forge = openForge(await locateProject(target.cwd, request.base));
  const base = request.base ?? (await forge.defaultBranch().catch(explainForgeError));
  const options = { cwd: target.cwd, ...request.options };
  const prepared = await prepareSpec(target, options, { base, merge, needsCost: maxDailyCost !== undefined });
  const spec: FollowSpec = {
    ...prepared.spec,
    pipeline: { base, skipResearch, skipAnalyze, force, approvePush },
  };
  const { maxIssues = DEFAULTS.maxIssues, maxPulls = Math.max(DEFAULTS.maxPulls, maxIssues) } = request;
  const rules = { ...spec.rules, label, maxIssues, maxPulls, dailyCostUsd: maxDailyCost ?? null };

  return withWorkflows(target, say, async (workflows) => {
    const last = await workflows.readBacklog();
    if (last && !last.state.stopped && last.rules.label !== label)
      throw new UserError(
        `The backlog of the label ${last.rules.label} is running.`,
        'End it first, with `ralph backlog stop`.',
      );
    const state = firstBacklogState(last?.state ?? null);
    const labelled = await forge.issuesLabelled(label).catch(explainForgeError);
    const found = await examineWaiting({ forge, spec }, labelled, { rules, state }).catch(explainForgeError);
    const input: BacklogInput = {
      version: 1,
      revision: (last?.revision ?? 0) + 1,
      spec: '',
      rules,
      state: { ...state, ...found },
    };
    if (!dryRun) {
      await workflows.start({ ...input, spec: await workflows.storeSpec(spec) });
      rememberTarget(target);
    }
    return { backlog: backlogView(input, true), rows: prepared.rows, labelled: labelled.length };
  });
}

/** Stops the backlog's pipelines and stops following its pull requests. All work is kept. Returns whether it was running. */
export function stopBacklog(target: ForgeTarget, say: Say): Promise<boolean> {
  return withWorkflows(target, say, async (workflows) => {
    const backlog = await workflows.readBacklog();
    if (!backlog || backlog.state.stopped) return false;
    await workflows.stop('backlog');
    return true;
  });
}
