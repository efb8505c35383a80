import { existsSync } from 'node:fs';
import * as z from 'zod';
import { codeOf } from '../../domain/errors.ts';
import { JsonFile } from '../files.ts';
import { type LandedCommit, listLandings } from '../git/commits/landings.ts';
import { Git } from '../git/git.ts';
import { resolveCommit } from '../git/refs.ts';
import type { Checkout } from './checkout.ts';

/** `commit` is not a task's commit, and neither is any of its ancestors. */
const searchedSchema = z.object({ version: z.literal(1), commit: z.string().regex(/^[\da-f]{40,}$/) });

/**
 * Lists every task commit that is reachable from these revisions, newest first. Git needs about a second to search 100,000
 * commits, so the history from before the first task is searched only once.
 */
export async function allLandings(
  checkout: Checkout,
  [tip, ...others]: readonly [string, ...string[]],
): Promise<LandedCommit[]> {
  const git = new Git(checkout.root);
  const file = new JsonFile(checkout.main.privatePath('searched-history.json'), searchedSchema);
  const searched = file.read()?.commit;
  const head = await resolveCommit(git, tip);
  const landings = await listLandings(git, [head ?? tip, ...others, ...(searched ? [`^${searched}`] : [])]);
  // The list has each commit before its ancestors, so the last one descends from no task's commit.
  const commit = landings.length > 0 ? landings.at(-1)?.parent : head;
  // A checkout has a folder in RALPH_HOME only once it has had a run.
  if (!commit || commit === searched || !existsSync(checkout.main.privatePath())) return landings;
  // A shallow clone may get older commits later.
  if ((await git.ask(['rev-parse', '--is-shallow-repository'])) !== 'false') return landings;
  try {
    file.write({ version: 1, commit });
  } catch (error) {
    // Reading must also work on a full or read-only disk.
    if (!codeOf(error)) throw error;
  }
  return landings;
}
