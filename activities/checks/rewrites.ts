import { join } from 'node:path';
import type { CheckResult, Rewrite } from '../../domain/verification/checks/check-result.ts';
import { withoutChangingValues } from '../../domain/verification/checks/failure-signature.ts';
import { readIfPresent } from '../../workspace/files.ts';
import { digest } from '../../workspace/store/digest.ts';
import type { SlotContext } from '../context.ts';
import { isCoverageReport } from '../gates/coverage.ts';

/** The tracked files that the last check changed. */
export async function findRewrites(context: SlotContext, treeish: string): Promise<Rewrite[]> {
  const { run, slot } = context;
  const changes = await slot.worktree.staging.stageRewrites(treeish);
  return changes
    .filter(
      ({ path, repository }) => !repository && !run.isBookkeeping(path) && !isCoverageReport(context, path),
    )
    .map(({ path, after }) => {
      const text = after.mode.startsWith('100') && readIfPresent(join(slot.worktree.dir, path))?.toString();
      return { path, ...after, fingerprint: text ? digest(withoutChangingValues(text)) : after.blob };
    });
}

/** The rewrites that the candidate caused. A file that the check rewrites in the same way on the base is left alone. */
export function candidatesRewrites(now: CheckResult, base: CheckResult | null): Rewrite[] {
  const onBase = new Map(base?.rewrites.map(({ path, fingerprint }) => [path, fingerprint]));
  return now.rewrites.filter(({ path, fingerprint }) => onBase.get(path) !== fingerprint);
}
