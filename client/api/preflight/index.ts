import { relative, resolve } from 'node:path';
import { keyVariablesOf } from '../../../activities/agents/credentials.ts';
import { TEMPLATES } from '../../../domain/agent/provider.ts';
import { durationMs, type Settings } from '../../../domain/config/settings.ts';
import { UserError } from '../../../domain/errors.ts';
import { placeIn } from '../../../domain/plan/task.ts';
import { planWarnings } from '../../../domain/plan/warnings.ts';
import { crewOf, providersOf, type RunOptions, type RunSpec } from '../../../domain/run/spec.ts';
import type { Budget } from '../../../domain/run/spending/budget.ts';
import { listed, plural, slug } from '../../../domain/text.ts';
import { readText } from '../../../workspace/files.ts';
import { exactPattern } from '../../../workspace/git/excludes.ts';
import { Git } from '../../../workspace/git/git.ts';
import { GIT_FOR_MERGING } from '../../../workspace/git/merge.ts';
import { filesAt } from '../../../workspace/git/project-files.ts';
import { type Plan, requireValid } from '../../../workspace/plan/read.ts';
import { findProgram } from '../../../workspace/process/programs.ts';
import { inactivePrograms } from '../../../workspace/sandbox/python-environment.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { lastRunOn } from '../../../workspace/store/earlier-runs.ts';
import { detectSetup } from '../../../workspace/toolchains/detect.ts';
import { toolchainPrograms } from '../../../workspace/toolchains/environment.ts';
import { checkoutForRun } from '../context.ts';
import { specOfRound } from '../pipeline/repair.ts';
import { openProject, openUnplanned, type Project } from '../plan/project.ts';
import { runIdAt } from '../run/run-id.ts';
import { requireTrust } from '../trust/require.ts';
import { builtinOf } from './builtin.ts';
import { type ChosenChecks, chooseCheck, chooseChecks } from './checks.ts';
import { firstProgram, requireProgram, requireSetupPrograms, requireSyntax, shellKnows } from './commands.ts';
import { chooseCrews, chooseProviders, chooseReviewer, requireCountable } from './provider.ts';
import { requireRedirectable } from './redirection.ts';
import {
  chooseBranches,
  classifyFiles,
  requireGit,
  requireGitFor,
  requireIdentity,
  requireRepository,
  uncommittedFiles,
} from './repository.ts';
import { defaultHandInReviewer } from './review.ts';
import { chooseSandbox } from './sandbox.ts';
import { chooseStartCommit, requireOwnBranch } from './start-point.ts';
import { readTemplate } from './templates.ts';

/** The batch size of `--greedy`: about as much work as an agent does well in one session. */
const GREEDY_POINTS = 12;

/** A run that is ready to start. */
export interface Preflight {
  checkout: Checkout;
  spec: RunSpec;
  plan: Plan;
  checks: ChosenChecks;
  /** The set-up commands that will run. */
  setup: string[];
  warnings: string[];
  /** The run's branch does not exist yet. */
  newBranch: boolean;
  confinement: string;
  /** The provider was detected, rather than named in an option or a setting. */
  detected: boolean;
}

/** The options of a run that only verifies one submitted candidate. No chat answers its `ide` provider. */
function verifyOnlyOptions({ cwd, plan, verify, branch, name }: RunOptions, noReview: boolean): RunOptions {
  return {
    cwd,
    plan,
    verify,
    branch,
    name,
    noReview,
    provider: 'ide',
    fallback: [],
    parallel: 1,
    iterations: 1,
  };
}

/**
 * Decides everything about a run, and refuses what cannot work, before anything is changed or spent. With
 * `verifyOnly` the run starts no builder, and keeps `asked` only so that `ralph resume` can continue with it.
 * `noReview` applies to that run alone.
 */
export async function preflight(
  asked: RunOptions,
  { verifyOnly = false, noReview = false } = {},
): Promise<Preflight> {
  const options = verifyOnly ? verifyOnlyOptions(asked, noReview) : asked;
  const { job } = options;
  const checkout = checkoutForRun(options);
  const unplanned = job && options.plan === undefined;
  const project = await (unplanned
    ? openUnplanned(options, slug(options.branch?.replace(/^ralph\//, '') ?? job.kind, 60))
    : openProject(options));
  await requireTrust(project);
  const { settings } = project;
  const { defaults, timeouts, hooks, notify, memory, pipeline, github, review } = settings;
  const plan = unplanned ? project.plan : requireValid(project.plan, project.name);

  const git = new Git(checkout.root);
  await requireRepository(git);
  await requireIdentity(git);
  requireOwnBranch(checkout, options);
  const startCommit = await chooseStartCommit(git, options, pipeline.remote ?? null);
  const earlier = job && options.branch ? lastRunOn(checkout, options.branch) : null;
  const [{ base, newBranch, ...branches }, files] = await Promise.all([
    chooseBranches(git, options.branch, earlier?.spec.startBranch),
    classifyFiles(git, project.paths),
  ]);
  const [baseFiles, uncommitted, { sandbox, confinement }] = await Promise.all([
    filesAt(git, newBranch ? (startCommit ?? base) : base),
    checkout.name
      ? []
      : uncommittedFiles(
          git,
          files,
          defaults.prompt_file && relative(checkout.root, resolve(project.dir, defaults.prompt_file)),
        ),
    chooseSandbox(settings.sandbox),
  ]);
  const providers = await chooseProviders(project, baseFiles, !!job);
  const budget = budgetOf(defaults);
  // A pipeline reviews its branch even if the reviewer of tasks is off.
  const reviewer =
    !review.enabled && !job
      ? null
      : verifyOnly && review.provider === undefined
        ? await defaultHandInReviewer(asked, baseFiles)
        : await chooseReviewer(project, baseFiles, providers[0]);
  const crews = verifyOnly ? {} : await chooseCrews(project, baseFiles, providers[0]);
  const inEditor = providersOf({ providers, reviewer, crews }).some(({ name }) => name === 'ide');
  if (inEditor && defaults.parallel > 1)
    throw new UserError(
      'An agent in an editor works in the checkout, so only one agent can run at a time.',
      'Add --parallel 1.',
    );
  if (inEditor || job?.repair) await requireGit(git, GIT_FOR_MERGING);
  await requireGitFor(git, defaults.parallel);
  if (job?.kind !== 'scm')
    requireCountable(providersOf({ providers, reviewer, crews }), budget, asked.model ? {} : settings.tiers);

  const folder = relative(checkout.root, project.dir);
  const projectCheck = await chooseCheck(project, baseFiles);
  const checks = await chooseChecks(project, baseFiles);
  const setupSteps = defaults.setup === undefined ? await detectSetup(baseFiles, folder) : [];
  const setup = [defaults.setup ?? '', ...setupSteps.map(({ command }) => command)].filter(Boolean);
  const provided = Object.keys(toolchainPrograms(process.env, { cwd: project.dir, work: checkout.root }));
  if (!checkout.isSideJob) requireSetupPrograms(setupSteps, provided);
  provided.push(
    ...setupSteps.flatMap((step) => step.provides ?? []),
    ...inactivePrograms(checkout.root, project.dir),
  );
  const warnings = checkout.isSideJob ? [] : await checkCommands(project, projectCheck, setup, provided);
  if (!checkout.isSideJob) warnings.push(...(await requireRedirectable(project, baseFiles, checks)));
  if (!checkout.isSideJob) warnings.push(...planWarnings(plan, project.name));
  if (!checkout.isSideJob && checks.warning) warnings.push(checks.warning);
  const unknownCrew = plan.tasks.filter(
    (task) => task.status === 'todo' && task.crew && !crewOf({ crews }, task),
  );
  if (unknownCrew.length > 0 && Object.keys(crews).length > 0)
    warnings.push(
      `The crew of ${listed(unknownCrew.map(({ id }) => id))} is not in the settings, so the default agent builds.`,
    );
  if (
    (options.budget ?? options.greedy) &&
    plan.tasks.filter((task) => task.status === 'todo' && task.verify).length < 2
  ) {
    warnings.push('Only tasks with a check of their own can share an attempt, so these go one at a time.');
  }
  if (uncommitted.length > 0 && !inEditor) {
    warnings.push(
      `Agents will not see your ${plural(uncommitted.length, 'uncommitted file')}: ${listed(uncommitted, 3)}.`,
    );
  }

  const hookCommands = Object.entries(hooks).filter((hook): hook is [string, string] => !!hook[1]?.trim());
  await requireSyntax(new Map(hookCommands.map(([name, command]) => [command, `The ${name} hook`])));

  const unattended = !checkout.isSideJob && !verifyOnly;
  const spec: RunSpec = {
    version: 2,
    consentChecked: true,
    verifyOnly,
    runId: runIdAt(Date.now()),
    workflowId: checkout.workflowId,
    options: unplanned ? asked : { ...asked, plan: project.paths.plan },
    project: folder,
    files,
    ...branches,
    ...(checkout.name && job?.base && { startBranch: job.base }),
    startCommit,
    providers,
    reviewer,
    reviewEach: review.enabled && review.each,
    reviewEnabled: review.enabled,
    builtin: builtinOf(project),
    keyVariables: keyVariablesOf(settings, providersOf({ providers, reviewer, crews })),
    sandbox,
    projectCheck,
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
    hooks: Object.fromEntries(checkout.isSideJob ? [] : hookCommands),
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
    crews,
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
      ...budget,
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
  const detected = defaults.provider === undefined && providers[0].name !== 'command';
  return {
    checkout,
    spec: job?.repair ? specOfRound(spec, job.repair) : spec,
    plan,
    checks,
    setup,
    warnings,
    newBranch,
    confinement,
    detected,
  };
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

const PROGRAMS_LOOKED_UP = 20;

/** Returns warnings. A missing program in a task's check is only a warning, since an earlier task may install it. */
async function checkCommands(
  { plan, name }: Project,
  projectCheck: string | null,
  setup: string[],
  provided: string[],
): Promise<string[]> {
  const open = plan.tasks.filter((task) => task.status === 'todo');
  const own = new Map(
    open.flatMap((task) =>
      task.verify ? [[task.verify, `${placeIn(name, task)}: the check of ${task.id}`] as const] : [],
    ),
  );
  const shared = new Map(setup.map((command) => [command, 'The set-up command']));
  if (projectCheck) shared.set(projectCheck, 'The project check');
  await requireSyntax(new Map([...own, ...shared]));
  for (const [command, source] of shared)
    if (!provided.includes(firstProgram(command) ?? '')) await requireProgram(command, source);

  const programs = new Map([...own].map(([command, source]) => [firstProgram(command) ?? '/', source]));
  const warnings = [...programs]
    .filter(([program]) => !program.includes('/') && !provided.includes(program))
    .slice(0, PROGRAMS_LOOKED_UP)
    .map(async ([program, source]) =>
      (await shellKnows(program)) ? [] : `${source} runs ${program}, which is not on PATH.`,
    );
  return (await Promise.all(warnings)).flat();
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
