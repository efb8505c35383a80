// A commit of the project holds only a submodule's commit id. So work inside a submodule cannot land, and it has to
// be saved separately.
import { existsSync, rmSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import type { RefusedSubmodule } from '../../../domain/reporting/text/submodule.ts';
import { slug } from '../../../domain/text.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { GITLINK, gitlinksIn } from '../../../workspace/git/changes.ts';
import {
  GITMODULES,
  type Submodule,
  submodulesAt,
  submodulesIn,
} from '../../../workspace/git/special-files/gitmodules.ts';
import { isRealFolder } from '../../../workspace/git/special-files/links.ts';
import { hasFiles } from '../../../workspace/git/special-files/nested.ts';
import {
  type FetchResult,
  resolveSubmoduleUrl,
  SubmoduleCheckout,
  type SubmoduleState,
  tryFetch,
} from '../../../workspace/git/special-files/submodules.ts';
import { copySubmodules } from '../../../workspace/git/worktree/copied-submodules.ts';
import { digest } from '../../../workspace/store/digest.ts';
import type { RunContext, SlotContext } from '../../context.ts';
import type { Slot } from '../slot.ts';

const stateSchema = z.object({
  head: z.string().nullable(),
  uncommitted: z.object({ tree: z.string(), digest: z.string() }).nullable(),
});
const recordSchema = z.object({
  version: z.literal(1),
  owner: z.string(),
  /** The tree that was put into the worktree. Its gitlinks stand unless the builder moves a submodule. */
  tree: z.string(),
  /** Each submodule's state before the builder started. Set-up may already have changed its files. */
  states: z.record(z.string(), stateSchema),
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
  /** Set for a submodule of a submodule. */
  parent?: FoundSubmodule;
}

/** Lists the submodules at every depth. Their paths are relative to the worktree. */
async function findSubmodules(slot: Slot, parent?: FoundSubmodule): Promise<FoundSubmodule[]> {
  const { dir, excludesFile } = slot.worktree;
  const found: FoundSubmodule[] = [];
  for (const submodule of (await submodulesIn(parent?.checkout.dir ?? dir)) ?? []) {
    const path = join(parent?.path ?? '', submodule.path);
    if (!isRealFolder(dir, path)) continue;
    const checkout = new SubmoduleCheckout(join(dir, path), excludesFile);
    const one = { ...submodule, path, checkout, parent };
    found.push(one, ...(checkout.checkedOut ? await findSubmodules(slot, one) : []));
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

/** Gives the worktree the user's own submodules, after fetching them has failed. Returns whether that worked. */
export async function checkOutLocalSubmodules({ run, slot }: SlotContext): Promise<boolean> {
  if (run.remote || !(await copySubmodules(run.checkout.root, slot.worktree))) return false;
  run.journal.append('local-submodules', {
    event: 'warning',
    type: 'setup',
    message:
      'git cannot fetch all the submodules, so agents and checks get only those that you have checked out.',
  });
  return true;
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

/** Why a submodule cannot land at the commit that the builder moved it to, or null if it can. */
async function problemWithMove(
  run: RunContext,
  { path, url, checkout, parent }: FoundSubmodule,
  commit: string,
): Promise<RefusedSubmodule['cause'] | null> {
  if (parent) {
    if ((await parent.checkout.gitlinkAt(relative(parent.path, path))) === commit) return null;
    return (await checkout.isOnRemoteBranch(commit)) ? 'moved' : 'commits';
  }
  // The submodule gate tries the fetch in any case. Here it is needed only to decide whether to save the commit.
  if (await checkout.isOnRemoteBranch(commit)) return null;
  return (await tryFetchSubmodule(run, url, commit)).kind === 'fetched' ? null : 'commits';
}

/**
 * Git's warning about a nested repository suggests `git submodule add`. If that is given the folder itself as its
 * URL, nobody could clone the result. Such a new entry is removed, so that the folder lands as ordinary files.
 */
export async function removeSubmodulesWithoutRemote({ run, slot }: SlotContext): Promise<void> {
  const { dir, git } = slot.worktree;
  const local = ((await submodulesIn(dir)) ?? []).filter(
    ({ path, url }) => resolve(dir, url) === join(dir, path),
  );
  if (local.length === 0) return;
  const onBase = await submodulesAt(run.git, slot.claim.base);
  const file = join(dir, GITMODULES);
  for (const { name, path } of local)
    if (onBase.every((one) => one.path !== path) && isRealFolder(dir, join(path, '.git')))
      await git.run(['config', '--file', file, '--remove-section', `submodule.${name}`]);
  if (statSync(file).size === 0) rmSync(file);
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

  for (const submodule of await findSubmodules(slot)) {
    const { path, checkout, parent } = submodule;
    const start = states?.[path] ?? { head: given.get(path) ?? null, uncommitted: null };
    // An outdated entry of .gitmodules may name a folder of ordinary files.
    if (parent ? !checkout.checkedOut : !staged.has(path) && !given.has(path)) continue;
    if (!checkout.checkedOut && hasFiles(worktree.dir, path)) await checkout.init(claim.base);
    const now = checkout.checkedOut ? await checkout.state() : start;
    const movedTo = now.head === start.head ? null : now.head;
    const moveProblem = movedTo && (await problemWithMove(run, submodule, movedTo));
    const edited = now.uncommitted && now.uncommitted.digest !== start.uncommitted?.digest;
    const cause = moveProblem || (edited && 'files');
    if (cause && claim.ref) {
      const ref = `${claim.ref}-submodule-${slug(path)}-${digest(path, 4)}`;
      await checkout.saveTo(run.git, ref, now, start.head);
      refused.push({ path, cause, ref });
    }
    const commit = (!moveProblem && movedTo) || given.get(path);
    if (!parent && commit !== staged.get(path))
      entries += commit ? `${GITLINK} ${commit}\t${path}\0` : `0 ${staged.get(path)}\t${path}\0`;
  }
  if (entries) await worktree.git.run(['update-index', '-z', '--index-info'], { input: entries });
  if (refused.length > 0)
    recordFile(slot).write({ version: 1, owner: claim.owner, tree, states: states ?? {}, refused: true });
  return refused;
}
