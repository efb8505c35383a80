import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { foldersUp, isFolder, namesIn } from '../../paths.ts';
import { SETTINGS_FILE } from '../../store/checkout.ts';
import { isManifest } from '../../toolchains/index.ts';
import { NOT_A_PLAN } from '../format.ts';
import { readPlan } from '../read.ts';
import { isUneditedStarter } from '../starter.ts';
import { readDocument } from './documents.ts';
import { backlogTaskFolders, readPlanTool } from './tool-settings.ts';

export const DEFAULT_PLAN = '.ralph/tasks.json';

const USUAL_NAME =
  /^(?:tasks\.(?:json|ya?ml|md)|prd\.(?:json|md)|@?fix_plan\.md|implementation_plan\.md|plan\.md|spec\.md)$/i;
/** Where to look for plans: folders (`*` matches any one name) and a pattern for the file names in them. */
const USUAL_PLACES: [string[], RegExp][] = [
  [['.ralph', '', '.ralphy', 'ralph', 'scripts/ralph', 'docs/tasks', 'tasks'], USUAL_NAME],
  [['.ralphie/specs/active', 'specs/active', 'docs/plans'], /\.md$/i],
  [['specs/*', '.kiro/specs/*'], /^tasks\.md$/i],
  [['.taskmaster/tasks'], /^tasks\.json$/],
  [['.beads'], /^issues\.jsonl$/],
];

/** The paths in a folder's usual locations that have the name of a plan. Symlinks are not resolved. */
export function usualPlanPaths(dir: string): string[] {
  const expand = (place: string): string[] =>
    place.endsWith('/*')
      ? namesIn(join(dir, place.slice(0, -2))).map((name) => join(dir, place.slice(0, -2), name))
      : [join(dir, place)];
  const files = USUAL_PLACES.flatMap(([places, pattern]) =>
    places
      .flatMap(expand)
      .flatMap((folder) => namesIn(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : []))),
  );
  return [...files, ...backlogsIn(dir)];
}

/** Backlog.md's folders of tasks that have a file named like a task. */
function backlogsIn(dir: string): string[] {
  return backlogTaskFolders(dir).filter((folder) => namesIn(folder).some((name) => /-\d.*\.md$/i.test(name)));
}

function filesInUsualPlaces(dir: string): string[] {
  const objective = existsSync(join(dir, DEFAULT_PLAN)) && join(dir, '.ralph/prd.md');
  const backlogs = backlogsIn(dir);
  const real = usualPlanPaths(dir).filter(
    (file) =>
      file !== objective && (backlogs.includes(file) || statSync(file, { throwIfNoEntry: false })?.isFile()),
  );
  return [...new Set(real.map((file) => realpathSync.native(file)))];
}

/**
 * Lists the plans in a folder's usual locations. A PRD without tasks is excluded; a plan with errors is
 * included.
 */
export async function plansIn(dir: string): Promise<string[]> {
  const plans: string[] = [];
  for (const name of filesInUsualPlaces(dir)) {
    try {
      const { format } = await readPlan(
        { plan: readDocument(name) ?? '', progress: null, objective: null },
        { name, ownLog: false },
      );
      if (format !== NOT_A_PLAN) plans.push(name);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      plans.push(name);
    }
  }
  return plans;
}

/**
 * Finds the plan in the nearest folder that has any. Throws if that folder has several, or no folder has one.
 */
export async function findPlan(cwd: string, root: string): Promise<string> {
  const folders = foldersUp(cwd, root);
  for (const folder of folders) {
    const files = filesInUsualPlaces(folder);
    // Parse the files only when it is necessary to choose between them or to keep searching upward.
    const unambiguous = files.length === 1 && (folder === root || files[0]?.endsWith(DEFAULT_PLAN));
    const plans = unambiguous ? files : await plansIn(folder);
    const [only, ...others] = plans.length > 1 ? plans.filter((file) => !isUneditedStarter(file)) : plans;
    if (only && others.length === 0) return only;
    if (only) {
      const list = [only, ...others].map((file) => `\n  ${relative(cwd, file)}`).join('');
      throw new UserError(
        `There are several plans:${list}`,
        'Name one, as in `ralph run PLAN`, or set `plan` under [defaults] in .ralph.toml.',
      );
    }
  }
  throw new NoPlanError(
    `There is no plan in ${cwd}.`,
    'Create one with `ralph init`, or name yours: `ralph run PLAN`.',
  );
}

/** The real path of a plan that the user named. Backlog.md's own folder stands for its `tasks` folder. */
export function namedPlan(path: string, from: string): string {
  const file = resolve(from, path);
  const tasks = join(file, 'tasks');
  if (isFolder(file) && readPlanTool(tasks)?.settings.backlog) return realpathSync.native(tasks);
  if (existsSync(file)) return realpathSync.native(file);
  throw new UserError(`There is no plan at ${file}.`, 'Check the path, or create a plan with `ralph init`.');
}

/** The nearest folder that has a `.ralph.toml`. */
export function settingsFolder(cwd: string, root: string): string | undefined {
  return foldersUp(cwd, root).find((folder) => existsSync(join(folder, SETTINGS_FILE)));
}

/**
 * Returns the folder that agents and checks run in. That is a monorepo package if the package contains the
 * plan and either has ralph's own files or contains the current directory. Otherwise it is the repository
 * root.
 */
export function projectOf(plan: string, cwd: string, root: string): string {
  const cwdAndParents = foldersUp(cwd, root);
  const folders = relative(root, plan).startsWith('../')
    ? cwdAndParents
    : foldersUp(resolve(plan, '..'), root);
  const isProject = (folder: string): boolean =>
    existsSync(join(folder, SETTINGS_FILE)) ||
    plan.startsWith(join(folder, '.ralph/')) ||
    (cwdAndParents.includes(folder) && readdirSync(folder).some((name) => isManifest(name)));
  return folders.find(isProject) ?? root;
}

/** The project has no plan at all. */
export class NoPlanError extends UserError {}
