// A commit of the project holds only a submodule's commit id. So work inside a submodule cannot land, and it has to
// be saved separately.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { RefusedSubmodule } from '../../domain/reporting/submodule-text.ts';
import { slug } from '../../domain/text.ts';
import { JsonFile } from '../../workspace/files.ts';
import { GITLINK, gitlinksIn } from '../../workspace/git/changes.ts';
import { GITMODULES, type Submodule, submodulesIn } from '../../workspace/git/gitmodules.ts';
import { isRealFolder } from '../../workspace/git/links.ts';
import { hasFiles } from '../../workspace/git/nested.ts';
import {
  type FetchResult,
  resolveSubmoduleUrl,
  SubmoduleCheckout,
  type SubmoduleState,
  tryFetch,
} from '../../workspace/git/submodules.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { RunContext, SlotContext } from '../context.ts';
import type { Slot } from './slot.ts';

const recordSchema = z.object({
  version: z.literal(1),
  owner: z.string(),
  /** The tree that was put into the worktree. Its gitlinks stand unless the builder moves a submodule. */
  tree: z.string(),
  /** Each submodule's state before the builder started. Set-up may already have changed its files. */
  states: z.record(z.string(), z.object({ head: z.string().nullable(), files: z.string().nullable() })),
  /** The submodules hold refused work, which the slot's next owner must not inherit. */
  refused: z.boolean(),
});
const recordFile = ({ folder }: Slot): JsonFile<z.infer<typeof recordSchema>> =>
  new JsonFile(join(folder, '.submodules.json'), recordSchema);

export const hasSubmodules = ({ worktree }: Slot): boolean => existsSync(join(worktree.dir, GITMODULES));

/** Returns whether the worktree's submodules hold refused work, and must be checked out again. */
export const holdsRefusedSubmoduleWork = (slot: Slot): boolean => {
  const record = recordFile(slot).read();
  return !!record?.refused && record.owner === slot.state.claim?.owner;
};

interface FoundSubmodule extends Submodule {
  checkout: SubmoduleCheckout;
  /** False for a submodule of a submodule. */
  direct: boolean;
}

/** Lists the submodules at every depth. Their paths are relative to the worktree. */
async function findSubmodules(slot: Slot, parent = ''): Promise<FoundSubmodule[]> {
  const { dir, excludesFile } = slot.worktree;
  const found: FoundSubmodule[] = [];
  for (const submodule of (await submodulesIn(join(dir, parent))) ?? []) {
    const path = join(parent, submodule.path);
    if (!isRealFolder(dir, path)) continue;
    const checkout = new SubmoduleCheckout(join(dir, path), excludesFile);
    found.push({ ...submodule, path, checkout, direct: parent === '' });
    if (checkout.checkedOut) found.push(...(await findSubmodules(slot, path)));
  }
  return found;
}

/** Records the submodules' states after `tree` was put into the worktree, and before a builder changes them. */
export async function recordSubmodules(slot: Slot, tree: string): Promise<void> {
  if (!hasSubmodules(slot)) return;
  const states: Record<string, SubmoduleState> = {};
  for (const { path, checkout } of await findSubmodules(slot))
    if (checkout.checkedOut) states[path] = await checkout.state();
  recordFile(slot).write({ version: 1, owner: slot.claim.owner, tree, states, refused: false });
}

const fetched = new Set<string>();

/** Whether a new clone of the project could fetch this commit of a submodule. `url` is as in `.gitmodules`. */
export async function tryFetchSubmodule(run: RunContext, url: string, commit: string): Promise<FetchResult> {
  const resolved = await resolveSubmoduleUrl(run.git, url);
  const { root, home } = run.checkout;
  if ([root, home.dir].some((folder) => resolved.replace(/^file:\/\//, '').startsWith(`${folder}/`)))
    return { kind: 'unreachable', reason: 'it is a folder in a working tree' };
  const key = `${resolved} ${commit}`;
  const result: FetchResult = fetched.has(key) ? { kind: 'fetched' } : await tryFetch(resolved, commit);
  if (result.kind === 'fetched') fetched.add(key);
  return result;
}

/**
 * Stages the commit of each submodule that the builder moved to a published commit. Any other work inside a
 * submodule is saved under a ref of the user's repository and returned, and that submodule's gitlink is not changed.
 */
export async function captureSubmodules({ run, slot }: SlotContext): Promise<RefusedSubmodule[]> {
  const { worktree, claim } = slot;
  const stored = recordFile(slot).read();
  const { tree, states } =
    stored?.owner === claim.owner ? stored : { tree: claim.start ?? claim.base, states: undefined };
  const given = await gitlinksIn(run.git, tree);
  const staged = await gitlinksIn(run.git, await worktree.git.run(['write-tree']));
  const refused: RefusedSubmodule[] = [];
  let entries = '';

  for (const { path, url, checkout, direct } of await findSubmodules(slot)) {
    const start = states?.[path] ?? { head: given.get(path) ?? null, files: null };
    // An outdated entry of .gitmodules may name a folder of ordinary files.
    if (direct ? !staged.has(path) && !given.has(path) : !checkout.checkedOut) continue;
    if (!checkout.checkedOut && hasFiles(worktree.dir, path)) await checkout.init();
    const now = checkout.checkedOut ? await checkout.state() : start;
    const movedTo = now.head === start.head ? null : now.head;
    // The parent of a nested submodule has changed files if that submodule has moved.
    const unpublished =
      movedTo !== null &&
      !(await checkout.isOnRemoteBranch(movedTo)) &&
      (!direct || (await tryFetchSubmodule(run, url, movedTo)).kind !== 'fetched');
    const cause = unpublished ? 'commits' : now.files && now.files !== start.files ? 'files' : null;
    if (cause && claim.ref) {
      const ref = `${claim.ref}-submodule-${slug(path)}-${digest(path, 4)}`;
      await checkout.saveTo(run.git, ref, now, start.head);
      refused.push({ path, cause, ref });
    }
    const commit = (!unpublished && movedTo) || given.get(path);
    if (direct && commit !== staged.get(path))
      entries += commit ? `${GITLINK} ${commit}\t${path}\0` : `0 ${staged.get(path)}\t${path}\0`;
  }
  if (entries) await worktree.git.run(['update-index', '-z', '--index-info'], { input: entries });
  if (refused.length > 0)
    recordFile(slot).write({ version: 1, owner: claim.owner, tree, states: states ?? {}, refused: true });
  return refused;
}
