import { createHash } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import { UserError } from '../../../domain/errors.ts';
import type { PlanFiles, PlanToolSettings } from '../../../domain/run/spec.ts';
import { decodeText, readText } from '../../files.ts';
import { readSkippedFile } from '../../git/checkout/sparse.ts';
import type { Documents } from '../format.ts';
import { joinFolder, memberNames } from './folder.ts';

export const MAX_PLAN_BYTES = 16 << 20;

/** The full paths of a plan's documents. */
export interface PlanPaths {
  plan: string;
  progress: string;
  objective: string | null;
  ownLog: boolean;
  tool?: PlanToolSettings;
}

export function pathsOf(root: string, { plan, progress, objective, ownLog, tool }: PlanFiles): PlanPaths {
  return {
    plan: resolve(root, plan.path),
    progress: resolve(root, progress.path),
    objective: objective && resolve(root, objective.path),
    ownLog,
    tool,
  };
}

/** Reads one plan document, which is a file or a folder of files, or returns null if it does not exist. Refuses an oversized file. */
export function readDocument(path: string): string | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory())
    return joinFolder(memberNames(path).map((name) => [name, readDocument(join(path, name)) ?? '']));
  if ((stats?.size ?? 0) > MAX_PLAN_BYTES) {
    throw new UserError(
      `${path} is larger than ${MAX_PLAN_BYTES >> 20} MB.`,
      'Split it, or archive what is finished.',
    );
  }
  const skipped = stats ? null : readSkippedFile(path, MAX_PLAN_BYTES);
  return skipped ? decodeText(skipped, path) : readText(path);
}

/** Writes or deletes a plan's files, preserving file modes and symlinks. */
export function writeFiles(root: string, changes: ReadonlyMap<string, string | null>): void {
  for (const [path, text] of changes) {
    const file = resolve(root, path);
    if (text === null) rmSync(file, { force: true });
    else writeAtomically(file, text);
  }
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
