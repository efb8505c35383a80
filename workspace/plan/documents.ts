import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { UserError } from '../../domain/errors.ts';
import type { PlanFiles } from '../../domain/run/spec.ts';
import { readText } from '../files.ts';
import type { Documents } from './format.ts';

export const MAX_PLAN_BYTES = 16 << 20;

/** The full paths of a plan's documents. */
export interface PlanPaths {
  plan: string;
  progress: string;
  objective: string | null;
  ownLog: boolean;
}

export function pathsOf(root: string, { plan, progress, objective, ownLog }: PlanFiles): PlanPaths {
  return {
    plan: resolve(root, plan.path),
    progress: resolve(root, progress.path),
    objective: objective && resolve(root, objective.path),
    ownLog,
  };
}

/** Reads one plan document, or returns null if it does not exist. Refuses an oversized file. */
export function readDocument(path: string): string | null {
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_PLAN_BYTES) {
    throw new UserError(
      `${path} is larger than ${MAX_PLAN_BYTES >> 20} MB.`,
      'Split it, or archive what is finished.',
    );
  }
  return readText(path);
}

/** Reads all of a plan's documents. Returns null if the plan file does not exist. */
export function readDocuments(paths: PlanPaths): Documents | null {
  const plan = readDocument(paths.plan);
  if (plan === null) return null;
  return {
    plan,
    progress: readDocument(paths.progress),
    objective: paths.objective && readDocument(paths.objective),
  };
}

/** Hashes the plan and its progress log, to detect edits. */
export function digestOf(documents: Documents | null): string {
  return createHash('sha256')
    .update(documents?.plan ?? '')
    .update('\0')
    .update(documents?.progress ?? '')
    .digest('hex');
}
