import { ignoredFilesReplacedBy } from '../../workspace/git/checkout/overwritten.ts';
import { ignoredAmong } from '../../workspace/git/excludes.ts';
import type { Gate } from './gate.ts';

/**
 * Warns about work that would overwrite an ignored file of the user's when the user merges it. A task may be meant
 * to start tracking such a file, so the work is not refused. Delivery makes its own check.
 */
export const ignoredFiles: Gate = {
  name: 'ignored files',
  async inspect({ run: { git, spec, remote }, files }) {
    if (spec.deliver && !remote) return [];
    const added = files.filter(({ kind }) => kind === 'added');
    if (added.length === 0) return [];
    // A team's worker cannot see the user's files, but it has the same ignore rules.
    const paths = remote
      ? await ignoredAmong(
          git,
          added.map(({ path }) => path),
        )
      : await ignoredFilesReplacedBy(
          git,
          added.map(({ change }) => change),
        );
    return paths.map((path) => ({
      effect: 'flag',
      message: `the work replaces ${path}, which your checkout ignores; move your copy away before you merge ${spec.branch}, because git would overwrite it`,
    }));
  },
};
