// The folders that `ralph task open` makes, in which a person works on a task.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { isWithinAny } from '../../domain/paths.ts';
import { JsonFile } from '../files.ts';
import { repositoryRoot } from './checkout.ts';
import { Home } from './home.ts';

const schema = z.object({
  version: z.literal(1),
  /** With the task's id, these tell the task from one of another plan. */
  plan: z.string(),
  title: z.string(),
  /** The user's own folder, from which the task was opened. */
  origin: z.string(),
  /** False once the work has landed or has been handed back. */
  open: z.boolean(),
});
export type TaskFolderRecord = z.infer<typeof schema>;

/** The record lies beside the worktree. */
export function taskFolderFile(worktree: string): JsonFile<TaskFolderRecord> {
  return new JsonFile(join(dirname(worktree), '.task.json'), schema);
}

/** If `cwd` is in a task's folder, returns the folder that the task was opened from. Otherwise returns `cwd`. */
export function outsideTaskFolder(cwd: string): string {
  const root = repositoryRoot(cwd);
  const file = root === undefined ? undefined : taskFolderFile(root);
  if (!file || !existsSync(file.path)) return cwd;
  // A repository could contain such a file, beside a submodule.
  const own = new Home().worktrees.path();
  return (
    (existsSync(own) && isWithinAny([realpathSync.native(own)], file.path) && file.read()?.origin) || cwd
  );
}
