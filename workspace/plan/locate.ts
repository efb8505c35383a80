import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import { type Checkout, foldersUp, SETTINGS_FILE } from '../checkout.ts';
import { readText } from '../files.ts';
import { MANIFESTS } from '../toolchain.ts';
import type { Documents } from './format.ts';
import { MAX_PLAN_BYTES } from './read.ts';

export const DEFAULT_PLAN = '.ralph/tasks.json';

/** The full paths of a plan's documents. */
export interface PlanPaths {
  plan: string;
  progress: string;
  objective: string | null;
}

/** The folder that checks run in: the nearest that has ralph's files or, given a plan, a manifest. */
export function findProject(checkout: Checkout, cwd: string, plan?: string): string {
  const markers = [SETTINGS_FILE, DEFAULT_PLAN, ...(plan ? MANIFESTS : [])];
  const inside = plan !== undefined && !relative(checkout.root, plan).startsWith('..');
  const folders = inside ? foldersUp(dirname(plan), checkout.root) : foldersUp(cwd, checkout.root);
  return folders.find((folder) => markers.some((name) => existsSync(join(folder, name)))) ?? checkout.root;
}

/** The real path of a plan that the user named. */
export function namedPlan(path: string, from: string): string {
  const file = resolve(from, path);
  if (existsSync(file)) return realpathSync.native(file);
  throw new UserError(`There is no plan at ${file}.`, 'Check the path, or create a plan with `ralph init`.');
}

export function findPlan(projectDir: string, configured: string | undefined): string {
  if (configured) return namedPlan(configured, projectDir);
  if (existsSync(join(projectDir, DEFAULT_PLAN))) return namedPlan(DEFAULT_PLAN, projectDir);
  throw new UserError(
    `There is no plan in ${projectDir}.`,
    'Create one with `ralph init`, or name yours: `ralph run PLAN`.',
  );
}

export function planPaths(projectDir: string, plan: string): PlanPaths {
  const ours = basename(dirname(plan)) === '.ralph';
  const folder = ours ? dirname(plan) : join(projectDir, '.ralph');
  return { plan, progress: join(folder, 'progress.md'), objective: ours ? join(folder, 'prd.md') : null };
}

/** Null when the plan file is gone. */
export function readDocuments(paths: PlanPaths): Documents | null {
  if ((statSync(paths.plan, { throwIfNoEntry: false })?.size ?? 0) > MAX_PLAN_BYTES) {
    throw new UserError(`${paths.plan} is larger than ${MAX_PLAN_BYTES >> 20} MB.`, 'Split the plan.');
  }
  const plan = readText(paths.plan);
  if (plan === null) return null;
  return {
    plan,
    progress: readText(paths.progress),
    objective: paths.objective && readText(paths.objective),
  };
}
