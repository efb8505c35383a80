import { Obstacle } from '../../domain/errors.ts';
import { SUBMODULE_ADVICE } from '../../domain/reporting/text/submodule.ts';
import { oneLine } from '../../domain/text.ts';
import { GITLINK, gitlinksIn } from '../../workspace/git/changes.ts';
import { GITMODULES, type Submodule, submodulesAt } from '../../workspace/git/special-files/gitmodules.ts';
import { tryFetchSubmodule } from '../worktrees/capture/submodules.ts';
import type { Gate, GateFinding } from './gate.ts';

const urlOf = (submodules: readonly Submodule[], path: string): string | undefined =>
  submodules.find((one) => one.path === path)?.url;

/** Refuses a new or changed gitlink that a fresh clone could not check out, and a file in a submodule's place. */
export const submodules: Gate = {
  name: 'submodules',
  async inspect({ run, input: { base }, tree, files }) {
    if (
      !files.some(
        ({ path, change }) => change.repository || change.before.mode === GITLINK || path === GITMODULES,
      )
    )
      return [];
    const { git } = run;
    const [gitlinksBefore, gitlinks, before, after] = await Promise.all([
      gitlinksIn(git, base),
      gitlinksIn(git, tree),
      submodulesAt(git, base),
      submodulesAt(git, tree),
    ]);
    const findings: GateFinding[] = [];
    const refuse = (message: string, advice: string): number =>
      findings.push({ effect: 'refuse', message, advice });

    for (const { path, kind, change } of files)
      if (kind === 'modified' && change.before.mode === GITLINK && !change.repository)
        refuse(
          `the submodule ${path} is replaced by a file or link, so a merge would delete the uncommitted files in every checkout of it`,
          'Keep the submodule, or remove it and give the new file another name.',
        );
    for (const [path, commit] of gitlinks) {
      const url = urlOf(after, path);
      if (commit === gitlinksBefore.get(path) && url === urlOf(before, path)) continue;
      if (!url) {
        refuse(
          `${path} is recorded as a submodule, but ${GITMODULES} has no URL for it`,
          `Add its entry to ${GITMODULES}, or delete the folder.`,
        );
        continue;
      }
      const result = await tryFetchSubmodule(run, url, commit);
      // The work did not choose this URL, so no builder can fix the fault.
      if (result.kind === 'unreachable' && url === urlOf(before, path))
        throw new Obstacle(
          `git cannot reach the remote of the submodule ${path}: ${oneLine(result.reason)}`,
          'Check the network, and that git can fetch from there without asking for a password.',
        );
      if (result.kind === 'unreachable')
        refuse(
          `the URL of the submodule ${path} cannot be fetched: ${result.reason}`,
          'Use a URL that everyone who clones the project can fetch.',
        );
      if (result.kind === 'missing')
        refuse(
          `the submodule ${path} is at the commit ${commit.slice(0, 12)}, which must be pushed to its remote first`,
          SUBMODULE_ADVICE,
        );
    }
    return findings;
  },
};
