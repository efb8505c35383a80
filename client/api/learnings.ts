import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { rankLearnings } from '../../domain/attempt/memory.ts';
import { UserError } from '../../domain/errors.ts';
import { oneLine } from '../../domain/text.ts';
import { Home } from '../../workspace/store/home.ts';
import { LEARNINGS, learningFile, learningFolders, readLearnings } from '../../workspace/store/learnings.ts';
import { writeAll } from './pipeline/drafts.ts';
import { openSettings } from './plan/project.ts';

export interface NewLearning {
  problem: string;
  fix: string;
  cause?: string;
  tags?: string[];
  /** Store the learning in RALPH_HOME, where it applies to every project. */
  global?: boolean;
}

/** The project's learnings and the global ones. A query keeps only those that match it, best match first. */
export function listLearnings(cwd: string, query?: string): ReturnType<typeof readLearnings> {
  const all = readLearnings(learningFolders([openSettings({ cwd }).dir], new Home().dir));
  return query === undefined ? all : rankLearnings(all, query);
}

/** Returns the path of the new file. */
export function addLearning(cwd: string, learning: NewLearning): string {
  const [problem = '', cause = '', fix = ''] = [learning.problem, learning.cause ?? '', learning.fix].map(
    (text) => oneLine(text, 600),
  );
  if (!problem || !fix)
    throw new UserError(
      'A learning needs a problem and a fix.',
      'Give both: ralph learnings add "…" --fix "…".',
    );
  const { name, text } = learningFile({ problem, cause, fix, tags: learning.tags ?? [] });
  const home = new Home();
  if (learning.global) home.create();
  const path = learning.global
    ? home.path('learnings', name)
    : join(openSettings({ cwd }).dir, LEARNINGS, name);
  if (existsSync(path))
    throw new UserError('A learning about that problem already exists.', `Edit it: ${path}`);
  writeAll(new Map([[path, text]]));
  return path;
}
