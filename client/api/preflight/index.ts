import { relative, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { planWarnings } from '../../../domain/plan/warnings.ts';
import { providersOf, type RunOptions, type RunSpec } from '../../../domain/run/spec.ts';
import { listed, plural, slug } from '../../../domain/text.ts';
import { Git } from '../../../workspace/git/git.ts';
import { GIT_FOR_MERGING } from '../../../workspace/git/merge.ts';
import { filesAt } from '../../../workspace/git/project-files.ts';
import { type Plan, requireValid } from '../../../workspace/plan/read.ts';
import { inactivePrograms } from '../../../workspace/sandbox/python-environment.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { lastRunOn } from '../../../workspace/store/earlier-runs.ts';
import { detectSetup } from '../../../workspace/toolchains/detect.ts';
import { toolchainPrograms } from '../../../workspace/toolchains/environment.ts';
import { checkoutForRun } from '../context.ts';
import { specOfRound } from '../pipeline/repair.ts';
import { openProject, openUnplanned } from '../plan/project.ts';
import { requireTrust } from '../trust/require.ts';
import { chooseCrews, chooseProviders, chooseReviewer, requireCountable } from './agents/provider.ts';
import { defaultHandInReviewer } from './agents/review.ts';
import { type ChosenChecks, chooseCheck, chooseChecks } from './checks.ts';
import { requireSetupPrograms, requireSyntax } from './commands.ts';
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
import { chooseSandbox } from './sandbox.ts';
import { budgetOf, hookCommandsOf, runSpecOf } from './spec.ts';
import { chooseStartCommit, requireOwnBranch } from './start-point.ts';
import { checkCommands, optionWarnings } from './warnings.ts';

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
  const { defaults, pipeline, review } = settings;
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
  const warnings = checkout.isSideJob
    ? []
    : [
        ...(await checkCommands(project, projectCheck, setup, provided)),
        ...(await requireRedirectable(project, baseFiles, checks)),
        ...planWarnings(plan, project.name),
        ...(checks.warning ? [checks.warning] : []),
      ];
  warnings.push(...optionWarnings(plan, options, crews));
  if (uncommitted.length > 0 && !inEditor) {
    warnings.push(
      `Agents will not see your ${plural(uncommitted.length, 'uncommitted file')}: ${listed(uncommitted, 3)}.`,
    );
  }

  await requireSyntax(
    new Map(hookCommandsOf(settings).map(([name, command]) => [command, `The ${name} hook`])),
  );

  const spec = runSpecOf(checkout, project, options, {
    verifyOnly,
    options: unplanned ? asked : { ...asked, plan: project.paths.plan },
    project: folder,
    files,
    ...branches,
    ...(checkout.name && job?.base && { startBranch: job.base }),
    startCommit,
    providers,
    reviewer,
    crews,
    sandbox,
    projectCheck,
  });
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
