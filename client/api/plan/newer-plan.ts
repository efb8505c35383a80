import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { isSettled } from '../../../domain/plan/task.ts';
import { isUneditedStarter } from '../../../workspace/plan/starter.ts';
import { remoteViewFile } from '../../../workspace/remote/run-links.ts';
import { type Checkout, SETTINGS_FILE } from '../../../workspace/store/checkout.ts';
import type { Project } from './project.ts';

/** Opens the plan that `ralph run` would find, unless it is `known`. */
async function otherProject(cwd: string, root: string, known: string): Promise<Project | undefined> {
  const { locatePlan, openProject } = await import('./project.ts');
  const { file } = await locatePlan({ cwd }, root);
  return file === resolve(root, known) ? undefined : openProject({ cwd });
}

/**
 * The plan that the user has moved on to since the last run finished its plan: the one that `ralph run` would
 * find, if it has open tasks and has been written or named in the settings since then. Until there is one,
 * commands act on the last run's plan.
 */
export async function newerPlan(checkout: Checkout): Promise<string | undefined> {
  const [spec, snapshot] = [checkout.spec.read(), checkout.snapshot.read()];
  if (!spec || snapshot?.state.stopReason?.reason !== 'done') return undefined;
  if (checkout.scope !== null || remoteViewFile(checkout).read()) return undefined;
  const cwd = join(checkout.root, spec.project);
  const found = await otherProject(cwd, checkout.root, spec.files.plan.path).catch((error) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
  if (!found) return undefined;
  const { plan: file } = found.paths;
  const { tasks } = found.plan;
  if (isUneditedStarter(file) || (tasks.length > 0 && tasks.every(isSettled))) return undefined;
  const sources = found.settings.defaults.plan ? [file, join(cwd, SETTINGS_FILE)] : [file];
  const isNewer = (path: string): boolean =>
    (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > snapshot.updatedAt;
  return sources.some(isNewer) ? file : undefined;
}
