import { listed, oneLine, shellQuote } from '../../../domain/text.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { fastForward } from '../../../workspace/git/checkout/fast-forward.ts';
import { ignoredFilesReplacedBy } from '../../../workspace/git/checkout/overwritten.ts';
import { literal } from '../../../workspace/git/git.ts';
import { staleLock } from '../../../workspace/git/locks.ts';
import { isAncestor, readBranches } from '../../../workspace/git/refs.ts';
import { sameDocuments } from '../../../workspace/plan/files/store.ts';
import type { Documents } from '../../../workspace/plan/format.ts';
import { CheckoutChanges } from '../../../workspace/store/handoff/changes.ts';
import type { RunContext } from '../../context.ts';
import { withConfinedHooks } from '../../sandbox/branch-hooks.ts';
import type { BranchTips } from './branch-tips.ts';

/**
 * Brings landed work to the user's checkout and returns null. If that is not safe, returns a message that
 * says why and how to get the work. `absorbed` is the user's copy of the plan, if all its edits are already
 * in `head`.
 */
export async function deliver(
  run: RunContext,
  tips: BranchTips,
  head: string,
  absorbed: Documents | null,
  rebaseObstacle: string | null,
): Promise<string | null> {
  const { plans, spec } = run;
  const ours = await plans.at(head);
  // The user's plan is replaced only if it has not changed since it was read. The next sync picks up a newer
  // edit.
  const replaceable =
    absorbed && ours && sameDocuments(absorbed, plans.inCheckout()) ? { absorbed, ours } : null;
  if (replaceable) {
    const inPlace = plans.texts(replaceable.ours, false, replaceable.absorbed);
    plans.writeToCheckout(inPlace);
    if (inPlace.size > 0) plans.saveUntracked(replaceable.ours, ['base']);
  }
  if (!spec.deliver) return null;

  const switchedAway = tips.onStartBranch ? null : `the checkout has left ${spec.startBranch}`;
  const obstacle =
    rebaseObstacle ?? switchedAway ?? (await fastForwardCheckout(run, tips, head, replaceable));
  if (obstacle === null || head === tips.theirs) {
    run.lastDelivered.write(head);
    return null;
  }
  return `The work is on ${spec.branch} only, because ${obstacle}. ${await nextStep(run, tips, head)}`;
}

/** A merge is advised only if it would neither restore dropped or amended commits, nor overwrite an ignored file. */
async function nextStep(
  { git, spec, lastDelivered }: RunContext,
  { theirs }: BranchTips,
  head: string,
): Promise<string> {
  const delivered = lastDelivered.read();
  const hasDroppedCommits =
    delivered &&
    theirs &&
    (await isAncestor(git, delivered, head)) &&
    !(await isAncestor(git, delivered, theirs));
  if (hasDroppedCommits)
    return `Do not merge that branch: it still has commits that you dropped or amended. Switch away from it, then run \`ralph resume\` on ${spec.startBranch} to get the rest.`;
  const shared = await git.ask(['merge-base', 'HEAD', head]);
  const ignored = shared ? await ignoredFilesReplacedBy(git, await changesBetween(git, shared, head)) : [];
  return ignored.length > 0
    ? `Do not merge that branch yet: git would overwrite your ignored ${oneLine(listed(ignored, 4))} without asking. Move your copy out of the checkout, then run \`ralph resume\` to get the work.`
    : `Get it with \`git merge ${shellQuote(spec.branch)}\`.`;
}

/**
 * Checking a rebase can take minutes. If the user drops a commit or switches branch in that time, a fast-forward
 * would restore the commit or move the wrong branch. The error makes Temporal retry the sync.
 */
async function requireUnmoved(
  { git, spec: { startBranch } }: RunContext,
  theirs: string | null,
): Promise<void> {
  if (startBranch === null || theirs === null) return;
  const now = (await readBranches(git, [startBranch])).get(startBranch);
  if (now?.commit !== theirs || !now.current)
    throw new Error(`The branch ${startBranch} changed while ralph was delivering work to it.`);
}

async function fastForwardCheckout(
  run: RunContext,
  { theirs }: BranchTips,
  head: string,
  replaceable: { absorbed: Documents; ours: Documents } | null,
): Promise<string | null> {
  const { git, plans } = run;
  if (head !== theirs) await requireUnmoved(run, theirs);
  // Git would update the files before finding that the branch is locked. These locks are the user's, so ralph
  // does not remove them.
  const lock = head === theirs ? undefined : staleLock(await run.checkoutLocks());
  if (lock) return `a git command has left ${lock} behind, which you can delete if git is not running`;

  const edited = replaceable
    ? plans.texts(replaceable.absorbed, true, await plans.at(theirs))
    : new Map<string, string>();
  const paths = [...edited.keys()].map(literal);
  if (replaceable && edited.size > 0) {
    // Git fast-forwards over an edited file only if the file is staged with the same contents as in the new
    // commit.
    const wanted = [...plans.texts(replaceable.ours, true, replaceable.absorbed)];
    plans.writeToCheckout(new Map(wanted.filter(([path]) => edited.has(path))));
    if (head === theirs) return null;
    await git.attempt(['update-index', '--add', '--remove', '--', ...edited.keys()]);
  }
  if (head === theirs) return null;

  let refusal: string | null | undefined;
  try {
    refusal = await fastForwardTo(run, head);
  } finally {
    if (refusal !== null && edited.size > 0) {
      plans.writeToCheckout(edited);
      await git.attempt(['reset', '--quiet', '--', ...paths]);
    }
  }
  if (refusal === null) return null;
  const files = refusal
    .split('\n')
    .filter((line) => line.startsWith('\t'))
    .map((line) => line.trim());
  return files.length > 0
    ? `your uncommitted ${oneLine(listed(files, 4))} would be overwritten`
    : `git would not fast-forward your checkout (${oneLine(refusal.split('\n')[0] ?? '')})`;
}

async function fastForwardTo(run: RunContext, head: string): Promise<string | null> {
  const { spec, checkout, plans } = run;
  const git = await withConfinedHooks(run);
  const forward = (): Promise<string | null> => fastForward(git, head, spec.timeoutsMs.check);
  const changes = new CheckoutChanges(checkout, plans.trackedPaths);
  if (changes.workStarts.all.length === 0) return forward();
  const { byId } = (await run.planAt(head)).graph;
  return changes.fastForwardOverLandedWork(forward, head, (id) => byId.get(id)?.status === 'done');
}
