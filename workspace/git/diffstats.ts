import type { CommitStat } from '../../domain/report/report.ts';
import type { Git } from './git.ts';

/** The subject and the changed lines of each commit, by its id. A commit that no longer exists is left out. */
export async function readDiffstats(git: Git, commits: readonly string[]): Promise<Map<string, CommitStat>> {
  if (commits.length === 0) return new Map();
  const options = ['--no-walk', '--ignore-missing', '--no-show-signature', '--no-renames', '--no-textconv'];
  const output = await git.run(['log', ...options, '-z', '--numstat', '--format=%x01%H %s', '--stdin'], {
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
