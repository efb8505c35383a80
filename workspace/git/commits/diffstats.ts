import type { CommitStat } from '../../../domain/reporting/documents/report.ts';
import type { Git } from '../git.ts';

/**
 * The subject and the changed lines of each commit, by its id. A commit that no longer exists is left out. Git does
 * not compare the files in `.ralph/` folders and those that are in `ignored`.
 */
export async function readDiffstats(
  git: Git,
  commits: readonly string[],
  ignored: readonly string[],
): Promise<Map<string, CommitStat>> {
  if (commits.length === 0) return new Map();
  const options = ['--no-walk', '--ignore-missing', '--no-show-signature', '--no-renames', '--no-textconv'];
  const paths = [':(exclude,glob)**/.ralph/**', ...ignored.map((path) => `:(exclude,literal)${path}`)];
  // With `--sparse`, a commit that changes only ignored files is still listed.
  const listing = ['--sparse', '--full-history', '-z', '--numstat', '--format=%x01%H %s', '--stdin'];
  const output = await git.run(['log', ...options, ...listing, '--', ...paths], {
    input: `${commits.join('\n')}\n`,
  });
  const stats = new Map<string, CommitStat>();
  let current: CommitStat | undefined;
  for (const field of output.split('\0')) {
    const [, added, removed, path] = /^\n?([\d-]+)\t([\d-]+)\t(.*)$/s.exec(field) ?? [];
    if (path !== undefined)
      current?.files.push({ path, added: Number(added) || 0, removed: Number(removed) || 0 });
    else if (field.startsWith('\x01')) {
      const [commit = '', ...words] = field.slice(1).split(' ');
      current = { commit, subject: words.join(' '), files: [] };
      stats.set(commit, current);
    }
  }
  return stats;
}
