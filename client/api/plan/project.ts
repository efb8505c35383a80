import { join, relative, resolve } from 'node:path';
import type { Settings } from '../../../domain/config/settings.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { loadSettings, type Override } from '../../../workspace/config/settings.ts';
import { findPlan, namedPlan, projectOf, settingsFolder } from '../../../workspace/plan/locate.ts';
import { openPlanFile, type PlanOnDisk } from '../../../workspace/plan/open.ts';
import { readPlan } from '../../../workspace/plan/read.ts';
import { repositoryRoot } from '../../../workspace/store/checkout.ts';
import { Home } from '../../../workspace/store/home.ts';

/** The command-line flags that override a setting: the option's key, the flag, and the setting's path. */
const FLAGS: [keyof RunOptions, string, string[]][] = [
  ['agentCommand', '--agent-command', ['providers', 'command', 'command']],
  ['provider', '--provider', ['defaults', 'provider']],
  ['model', '--model', ['defaults', 'model']],
  ['fallback', '--fallback', ['defaults', 'fallback']],
  ['autonomous', '--autonomous', ['defaults', 'autonomous']],
  ['reviewEach', '--review-each', ['review', 'each']],
  ['planFirst', '--plan-first', ['defaults', 'plan_first']],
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

/** A plan and its project. Reading and editing a plan also works outside a git repository. */
export interface Project extends PlanOnDisk {
  /** The root of the checkout or, outside a repository, the current folder. */
  root: string;
  /** The folder that contains `.ralph/`, in which checks run. */
  dir: string;
  settings: Settings;
  /** The plan's path, as shown in messages. */
  name: string;
}

function flagsIn(options: RunOptions): Override[] {
  const flags = FLAGS.flatMap(([key, source, path]) =>
    options[key] === undefined ? [] : [{ source, path, value: options[key] }],
  );
  const path = ['review', 'enabled'];
  if (options.noReview) return [...flags, { source: '--no-review', path, value: false }];
  return options.reviewEach ? [...flags, { source: '--review-each', path, value: true }] : flags;
}

/** Finds the project around `options.cwd` and loads its settings, for commands that need no plan. */
export function openSettings(options: RunOptions): Pick<Project, 'root' | 'dir' | 'settings'> {
  const { cwd } = options;
  const root = repositoryRoot(cwd) ?? cwd;
  const dir = projectOf(join(cwd, 'plan'), cwd, root);
  return { root, dir, settings: loadSettings(new Home(), dir, flagsIn(options)) };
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

/** Finds and reads the plan, even if the plan is invalid. */
export async function openProject(options: RunOptions): Promise<Project> {
  const { cwd } = options;
  const home = new Home();
  const root = repositoryRoot(cwd) ?? cwd;
  const flags = flagsIn(options);
  const findFile = async (): Promise<string> => {
    const nearest = settingsFolder(cwd, root) ?? root;
    const configured = loadSettings(home, nearest, flags).defaults.plan;
    return configured ? namedPlan(configured, nearest) : findPlan(cwd, root);
  };
  const file = options.plan === undefined ? await findFile() : namedPlan(options.plan, cwd);
  const dir = projectOf(file, cwd, root);
  const settings = loadSettings(home, dir, flags);
  const { progress_file: log } = settings.defaults;
  const name = relative(root, file);
  return {
    root,
    dir,
    settings,
    name: name.startsWith('../') ? file : name,
    ...(await openPlanFile(file, dir, log ? resolve(dir, log) : undefined)),
  };
}
