import { dirname, join } from 'node:path';
import type { ProjectCheck } from '../../domain/verification/checks/project-check.ts';
import { filesAround } from '../../workspace/git/project-files.ts';
import { digest } from '../../workspace/store/digest.ts';
import { LEARNINGS } from '../../workspace/store/learnings.ts';
import { detectCheck, detectOtherChecks } from '../../workspace/toolchains/detect.ts';
import type { RunContext } from '../context.ts';

/** Code to run checks on. */
export interface Revision {
  /** A commit, or a tree that is not committed yet. */
  treeish: string;
  /** For a tree: the commit that it would be committed on. */
  parent: string | null;
  /** The same for two revisions that differ only in the files that ralph itself writes. */
  codeId: string;
  /** The project's checks in this code, in the order in which they run. */
  checks: ProjectCheck[];
}

const REVISIONS_CACHED = 200;
const cache = new Map<string, Promise<Pick<Revision, 'codeId' | 'checks'>>>();

export async function revisionOf(
  run: RunContext,
  treeish: string,
  parent: string | null = null,
): Promise<Revision> {
  const key = `${run.checkout.id} ${run.spec.runId} ${run.spec.projectCheck} ${run.spec.detectsChecks} ${treeish}`;
  if (cache.size > REVISIONS_CACHED) cache.clear();
  const described =
    cache.get(key) ??
    Promise.all([codeIdOf(run, treeish), checksOf(run, treeish)]).then(([codeId, checks]) => ({
      codeId,
      checks,
    }));
  const revision = { treeish, parent, ...(await described) };
  cache.set(key, described);
  return revision;
}

/** Lists only the folders that lead to ralph's files, so the time does not grow with the repository. */
async function codeIdOf(run: RunContext, treeish: string): Promise<string> {
  const folders = new Set<string>();
  for (const path of [...run.plans.trackedPaths, join(run.spec.project, LEARNINGS, 'file')])
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  const entries = await run.git.list([
    'ls-tree',
    '-z',
    treeish,
    '--',
    ...[...folders].map((folder) => `./${folder}/`),
  ]);
  return digest(
    entries.filter((entry) => !run.isBookkeeping(entry.slice(entry.indexOf('\t') + 1))).join('\0'),
    32,
  );
}

/** The command that runs the tests is fixed once it is known, so that no candidate can choose another. */
async function checksOf({ git, spec }: RunContext, treeish: string): Promise<ProjectCheck[]> {
  const { projectCheck, detectsChecks, project } = spec;
  const files = detectsChecks ? await filesAround(git, treeish, project) : undefined;
  const command = projectCheck ?? (files && (await detectCheck(files, project)));
  return [
    ...(files ? await detectOtherChecks(files, project) : []),
    ...(command ? [{ kind: 'test' as const, command }] : []),
  ];
}
