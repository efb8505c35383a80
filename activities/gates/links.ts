import { SYMLINK } from '../../workspace/git/changes.ts';
import { escapingLinks, linksIn } from '../../workspace/git/special-files/links.ts';
import type { Gate } from './gate.ts';

const ADVICE =
  'Delete the link, or make it a relative link to a file of the repository. Install dependencies in this working tree instead of linking to them.';

/** Refuses symbolic links that leave the repository, except those that already did so on the base. */
export const links: Gate = {
  name: 'links',
  async inspect({ run: { git }, input, tree, files }) {
    if (!files.some(({ change }) => [change.before.mode, change.after.mode].includes(SYMLINK))) return [];
    const [before, after] = await Promise.all([linksIn(git, input.base), linksIn(git, tree)]);
    const alreadyEscaping = new Set(escapingLinks(before));
    return escapingLinks(after)
      .filter((path) => !alreadyEscaping.has(path) || before.get(path) !== after.get(path))
      .map((path) => ({
        effect: 'refuse',
        message: `${path} is a symbolic link that leads outside the repository's files`,
        advice: ADVICE,
      }));
  },
};
