// Builds a run's spec from the settings and from what preflight has chosen.
import { relative, resolve } from 'node:path';
import { keyVariablesOf } from '../../../activities/agents/credentials.ts';
import { TEMPLATES } from '../../../domain/agent/provider.ts';
import { durationMs } from '../../../domain/config/duration.ts';
import type { Settings } from '../../../domain/config/settings.ts';
import { UserError } from '../../../domain/errors.ts';
import { providersOf, type RunOptions, type RunSpec } from '../../../domain/run/spec.ts';
import type { Budget } from '../../../domain/run/spending/budget.ts';
import { readText } from '../../../workspace/files.ts';
import { exactPattern } from '../../../workspace/git/excludes.ts';
import { findProgram } from '../../../workspace/process/programs.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import type { Project } from '../plan/project.ts';
import { runIdAt } from '../run/run-id.ts';
import { builtinOf } from './agents/builtin.ts';
import { readTemplate } from './templates.ts';

/** The batch size of `--greedy`: about as much work as an agent does well in one session. */
const GREEDY_POINTS = 12;

/** The parts of a run's spec that preflight has to work out. The rest follows from the settings. */
type Choices = Pick<
  RunSpec,
  | 'verifyOnly'
  | 'options'
  | 'project'
  | 'files'
  | 'branch'
  | 'startBranch'
  | 'startCommit'
  | 'deliver'
  | 'providers'
  | 'reviewer'
  | 'crews'
  | 'sandbox'
  | 'projectCheck'
>;

/** `options` are those in force. `chosen.options` are stored for a resume, and differ in a run that only verifies. */
export function runSpecOf(
  checkout: Checkout,
  project: Project,
  options: RunOptions,
  chosen: Choices,
): RunSpec {
  const { settings } = project;
  const { defaults, timeouts, notify, memory, pipeline, github, review } = settings;
  const { verifyOnly } = chosen;
  const { job } = options;
  const unattended = !checkout.isSideJob && !verifyOnly;
  return {
    version: 2,
    consentChecked: true,
    runId: runIdAt(Date.now()),
    workflowId: checkout.workflowId,
    ...chosen,
    reviewEach: review.enabled && review.each,
    reviewEnabled: review.enabled,
    builtin: builtinOf(project),
    keyVariables: keyVariablesOf(settings, providersOf(chosen)),
    detectsChecks: defaults.verify === undefined,
    gates: gatesOf(project),
    setup: defaults.setup ?? null,
    commitTemplate: defaults.commit_template ?? null,
    batchPoints: options.budget ?? (options.greedy ? GREEDY_POINTS : 0),
    instructions: [readInstructions(project), options.prompt].filter(Boolean).join('\n\n'),
    templates: Object.fromEntries(
      Object.keys(TEMPLATES).map((name) => [name, readTemplate(project, name)]),
    ) as RunSpec['templates'],
    autonomous: defaults.autonomous,
    diagnoses: defaults.diagnose && !verifyOnly,
    // Hooks and notifications are for unattended runs, which a side job is not.
    hooks: Object.fromEntries(checkout.isSideJob ? [] : hookCommandsOf(settings)),
    notify: {
      desktop:
        (unattended && notify.desktop && (findProgram('osascript') ?? findProgram('notify-send'))) || null,
      webhook: (unattended && notify.webhook) || null,
    },
    keepRuns: defaults.keep_runs,
    maxChecks: defaults.max_checks ?? null,
    planFirst: defaults.plan_first && !verifyOnly,
    candidates:
      defaults.candidates > 1 && !verifyOnly
        ? { count: defaults.candidates, lastAttemptOnly: defaults.candidates_on === 'last_attempt' }
        : undefined,
    tiers: settings.tiers,
    memory: {
      strategy: memory.strategy,
      window: memory.window,
      promptCharacters: memory.prompt_tokens * 4,
      learnings: memory.learnings,
    },
    pipeline: {
      fixRounds: pipeline.fix_rounds,
      refills: pipeline.refills,
      approvePush: pipeline.approve_push,
      remote: pipeline.remote ?? null,
    },
    github: githubOf(github),
    limits: {
      ...budgetOf(defaults),
      iterations: options.iterations === undefined && !job ? 1 : (options.iterations ?? null),
      attemptsPerTask: defaults.max_attempts,
      parallel: defaults.parallel,
    },
    timeoutsMs: {
      agent: durationMs(timeouts.agent),
      idle: durationMs(timeouts.idle),
      afterResult: durationMs(timeouts.after_result),
      check: durationMs(timeouts.check),
      setup: durationMs(timeouts.setup),
      hook: durationMs(timeouts.hook),
    },
  };
}

export function hookCommandsOf({ hooks }: Settings): [name: string, command: string][] {
  return Object.entries(hooks).filter((hook): hook is [string, string] => !!hook[1]?.trim());
}

export function budgetOf({ max_cost, max_tokens, max_time }: Settings['defaults']): Budget {
  return {
    costUsd: max_cost ?? null,
    tokens: max_tokens ?? null,
    timeMs: max_time === undefined ? null : durationMs(max_time),
  };
}

export function githubOf(github: Settings['github']): RunSpec['github'] {
  return {
    apiUrl: github.api_url ?? (process.env.GITHUB_API_URL || null),
    repository: github.repository ?? null,
    pollMs: durationMs(github.poll),
    bots: github.bots,
    ciRounds: github.ci_rounds,
    reviewRounds: github.review_rounds,
  };
}

/** Files that instruct agents or choose the checks of later runs. A user's pattern that begins with `!` overrides these. */
const PROTECTED = ['.ralph.toml', '**/.ralph/prompt.md', '**/.ralph/templates/*', '.worktreeinclude'];

function gatesOf({ dir, settings: { gates, defaults } }: Project): RunSpec['gates'] {
  const prompt = defaults.prompt_file
    ? [exactPattern(relative(dir, resolve(dir, defaults.prompt_file)))]
    : [];
  return {
    tests: gates.tests,
    protected: [...PROTECTED, ...prompt, ...gates.protected],
    fixtures: gates.fixtures,
    maxFileBytes: gates.max_file_mb * 2 ** 20,
    coverage:
      gates.coverage === undefined ? null : { least: gates.coverage, report: gates.coverage_report ?? null },
  };
}

function readInstructions({ dir, settings }: Project): string {
  const named = settings.defaults.prompt_file;
  const file = resolve(dir, named ?? '.ralph/prompt.md');
  const text = readText(file);
  if (text === null && named)
    throw new UserError(`The prompt file ${file} does not exist.`, 'Correct its path.');
  return text?.replaceAll('\r\n', '\n').trim() ?? '';
}
