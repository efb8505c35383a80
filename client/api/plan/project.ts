import { join, relative, resolve } from 'node:path';
import { UntrustedSettingsError } from '../../../domain/config/consent.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { type LoadedSettings, loadSettings, type Override } from '../../../workspace/config/settings.ts';
import { followLinks, isOutside } from '../../../workspace/config/trust/links.ts';
import { foldersUp } from '../../../workspace/paths.ts';
import {
  findPlan,
  namedPlan,
  projectOf,
  settingsFolder,
  usualPlanPaths,
} from '../../../workspace/plan/files/locate.ts';
import { openPlanFile, type PlanOnDisk } from '../../../workspace/plan/files/open.ts';
import { readPlan } from '../../../workspace/plan/read.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';
import { requireTrustedLinks } from '../trust/require.ts';

/** The command-line flags that override a setting: the option's key, the flag, and the setting's path. */
const FLAGS: [keyof RunOptions, string, string[]][] = [
  ['agentCommand', '--agent-command', ['providers', 'command', 'command']],
  ['provider', '--provider', ['defaults', 'provider']],
  ['model', '--model', ['defaults', 'model']],
  ['fallback', '--fallback', ['defaults', 'fallback']],
  ['autonomous', '--autonomous', ['defaults', 'autonomous']],
  ['reviewEach', '--review-each', ['review', 'each']],
  ['planFirst', '--plan-first', ['defaults', 'plan_first']],
  ['candidates', '--candidates', ['defaults', 'candidates']],
  ['maxTurns', '--max-turns', ['defaults', 'max_turns']],
  ['maxCost', '--max-cost', ['defaults', 'max_cost']],
  ['maxTokens', '--max-tokens', ['defaults', 'max_tokens']],
  ['maxTime', '--max-time', ['defaults', 'max_time']],
  ['promptFile', '--prompt-file', ['defaults', 'prompt_file']],
  ['verify', '--verify', ['defaults', 'verify']],
  ['sandbox', '--sandbox', ['sandbox', 'mode']],
  ['parallel', '--parallel', ['defaults', 'parallel']],
  ['maxAttempts', '--max-attempts', ['defaults', 'max_attempts']],
  ['bypassPermissions', '--bypass-permissions', ['defaults', 'bypass_permissions']],
];

export interface ProjectSettings extends LoadedSettings {
  /** The root of the checkout or, outside a repository, the current folder. */
  root: string;
  /** The folder that contains `.ralph/`, in which checks run. */
  dir: string;
}

/** A plan and its project. Reading and editing a plan also works outside a git repository. */
export interface Project extends ProjectSettings, PlanOnDisk {
  /** The plan's path, as shown in messages. */
  name: string;
}

export function flagsIn(options: RunOptions): Override[] {
  const flags = FLAGS.flatMap(([key, source, path]) =>
    options[key] === undefined ? [] : [{ source, path, value: options[key] }],
  );
  const path = ['review', 'enabled'];
  if (options.noReview) return [...flags, { source: '--no-review', path, value: false }];
  return options.reviewEach ? [...flags, { source: '--review-each', path, value: true }] : flags;
}

/** Finds the project around `options.cwd` and loads its settings, for commands that need no plan. */
export function openSettings(options: RunOptions): ProjectSettings {
  const { cwd } = options;
  const root = repositoryRoot(cwd) ?? cwd;
  const dir = projectOf(join(cwd, 'plan'), cwd, root);
  return { root, dir, ...loadSettings(new Home(), dir, flagsIn(options)) };
}

/** Opens a project whose plan has not been written yet. The plan will go in `.ralph/plans/<name>`. */
export async function openUnplanned(options: RunOptions, name: string): Promise<Project> {
  const project = openSettings(options);
  const [plan = '', objective = '', progress = ''] = ['tasks.json', 'prd.md', 'progress.md'].map((file) =>
    join(project.dir, '.ralph/plans', name, file),
  );
  return {
    ...project,
    name: relative(project.root, plan),
    paths: { plan, objective, progress, ownLog: false },
    plan: await readPlan({ plan: '[]', progress: null, objective: null }, { name: plan, ownLog: false }),
  };
}

/** The plan that the settings name or that is in a usual location, and the paths that lead to it. */
export async function locatePlan(
  options: RunOptions,
  root: string,
): Promise<{ file: string; paths: string[] }> {
  const nearest = settingsFolder(options.cwd, root) ?? root;
  const { settings, untrusted } = loadSettings(new Home(), nearest, flagsIn(options));
  const { plan } = settings.defaults;
  if (plan) return { file: namedPlan(plan, nearest), paths: [resolve(nearest, plan)] };
  const file = await findPlan(options.cwd, root).catch((error) => {
    throw untrusted.some(({ key }) => key === 'defaults.plan')
      ? new UntrustedSettingsError(untrusted)
      : error;
  });
  const usual = isOutside(root, file) ? foldersUp(options.cwd, root).flatMap(usualPlanPaths) : [];
  return { file, paths: usual.filter((path) => followLinks(path).target === file) };
}

/** Finds and reads the plan, even if the plan is invalid. */
export async function openProject(options: RunOptions): Promise<Project> {
  const { cwd } = options;
  const root = repositoryRoot(cwd) ?? cwd;
  const { file, paths } =
    options.plan === undefined
      ? await locatePlan(options, root)
      : { file: namedPlan(options.plan, cwd), paths: [] };
  const dir = projectOf(file, cwd, root);
  const loaded = loadSettings(new Home(), dir, flagsIn(options));
  const { progress_file: log } = loaded.settings.defaults;
  const opened = await openPlanFile(file, dir, log ? resolve(dir, log) : undefined);
  const { progress, objective, ownLog } = opened.paths;
  await requireTrustedLinks(root, [
    ...paths,
    ...(ownLog ? [progress] : []),
    ...(objective ? [objective] : []),
  ]);
  const name = relative(root, file);
  return { root, dir, ...loaded, name: name.startsWith('../') ? file : name, ...opened };
}
