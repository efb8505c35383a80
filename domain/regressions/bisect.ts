/**
 * One line of history from `from` to `to`, oldest first. `parents` has the parents of every commit that
 * descends from `from`. At a merge the line follows the first parent that contains `from`.
 */
export function lineOfHistory(
  parents: ReadonlyMap<string, readonly string[]>,
  from: string,
  to: string,
): string[] {
  const line: string[] = [];
  let commit: string | undefined = to;
  while (commit !== undefined && commit !== from) {
    line.push(commit);
    commit = parents.get(commit)?.find((parent) => parent === from || parents.has(parent));
  }
  return [from, ...line.reverse()];
}

/** `untestable`: the commit cannot be set up, so the check did not run. */
export type BisectResult = 'passes' | 'fails' | 'untestable';

/**
 * Finds a commit on which a check fails although it passed on the commit before. The check is known to fail
 * on the last commit of `line`. Returns null if it does not pass on the first one either.
 *
 * `suspect` is tried first, because one commit often breaks many checks.
 */
export async function bisect(
  line: readonly string[],
  test: (commit: string) => Promise<BisectResult>,
  suspect?: string,
): Promise<string | null> {
  const [first, ...later] = line;
  let bad = later.pop();
  if (first === undefined || bad === undefined || (await test(first)) !== 'passes') return null;
  const suspectIndex = suspect ? line.indexOf(suspect) : -1;
  const preferred = suspectIndex > 0 ? line.slice(suspectIndex - 1, suspectIndex + 1) : [];
  let between = later;
  while (between.length > 0) {
    const commit = preferred.find((one) => between.includes(one)) ?? (between[between.length >> 1] as string);
    const index = between.indexOf(commit);
    const result = await test(commit);
    if (result === 'fails') [bad, between] = [commit, between.slice(0, index)];
    else between = result === 'passes' ? between.slice(index + 1) : between.toSpliced(index, 1);
  }
  return bad;
}
