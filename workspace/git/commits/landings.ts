import { EVIDENCE_TRAILER, PROOF_TRAILER, TASK_TRAILER } from '../../../domain/verification/evidence.ts';
import { PROOFS, type Proof } from '../../../domain/verification/proof.ts';
import { type Git, literal } from '../git.ts';

export interface LandedCommit {
  commit: string;
  parent: string | undefined;
  date: string;
  subject: string;
  taskIds: string[];
  proof: Proof;
  /** The attempt's folder under `.ralph/history`, and the hash of the evidence manifest in that folder. */
  evidence: { name: string; hash: string } | undefined;
}

export const trailerFormat = (key: string): string =>
  `%(trailers:key=${key},valueonly,unfold,separator=%x01)`;

/**
 * Lists the task commits that are reachable from `revisions`, newest first. Revisions that do not exist are
 * ignored.
 */
export async function listLandings(
  git: Git,
  revisions: readonly string[],
  touching: readonly string[] = [],
): Promise<LandedCommit[]> {
  const format = [
    '%H',
    '%P',
    '%cI',
    '%s',
    ...[TASK_TRAILER, EVIDENCE_TRAILER, PROOF_TRAILER].map(trailerFormat),
  ].join('%x02');
  const options = [
    '-z',
    '--ignore-missing',
    '--no-show-signature',
    '--topo-order',
    `--grep=^${TASK_TRAILER}: `,
  ];
  return (
    await git.list(['log', ...options, `--format=${format}`, ...revisions, '--', ...touching.map(literal)])
  ).flatMap((entry) => {
    const [commit = '', parents = '', date = '', subject = '', ids = '', trailer = '', proofTrailer] =
      entry.split('\x02');
    const [, name, hash] = /^([\d-]+\/[^/\s.]+) sha256:([\da-f]{64})$/.exec(trailer) ?? [];
    const evidence = name && hash ? { name, hash } : undefined;
    return ids
      ? {
          commit,
          parent: parents.split(' ')[0] || undefined,
          date,
          subject,
          taskIds: ids.split('\x01'),
          proof: (Object.keys(PROOFS) as Proof[]).find((one) => PROOFS[one] === proofTrailer) ?? 'tested',
          evidence,
        }
      : [];
  });
}
