import { relative } from 'node:path';
import { UserError } from '../domain/errors.ts';
import { type PlanPaths, planPaths, readDocuments } from '../workspace/plan/locate.ts';
import { type Plan, readPlan } from '../workspace/plan/read.ts';
import type { Project } from './project.ts';

export interface OpenPlan {
  plan: Plan;
  paths: PlanPaths;
  /** The plan's path as messages show it. */
  name: string;
}

/** The plan as it stands in the user's checkout, valid or not. */
export function openPlan({ checkout, dir }: Pick<Project, 'checkout' | 'dir'>, file: string): OpenPlan {
  const paths = planPaths(dir, file);
  const name = relative(checkout.root, paths.plan);
  const documents = readDocuments(paths);
  if (!documents) throw new UserError(`There is no plan at ${paths.plan}.`, 'Check the path.');
  return { plan: readPlan(documents, name), paths, name };
}
