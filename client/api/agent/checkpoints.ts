import { UserError } from '../../../domain/errors.ts';
import { isServed } from '../../../worker/supervisor/records.ts';
import type { Git } from '../../../workspace/git/git.ts';
import { trailerFormat } from '../../../workspace/git/landings.ts';
import { restoreFiles, SESSION_TRAILER, type SessionPosition } from '../../../workspace/git/snapshots.ts';
import type { Home } from '../../../workspace/store/home.ts';
import { type AgentSession, allSessions } from './sessions.ts';

export const positionOf = (session: AgentSession): SessionPosition => ({
  session: session.id,
  entries: session.transcript().entries.length,
});

/**
 * The position in a session that a checkpoint records, or undefined if the checkpoint does not belong to a
 * session.
 */
export async function positionAt(git: Git, commit: string): Promise<SessionPosition | undefined> {
  const trailer = await git.run([
    'log',
    '-1',
    '--no-show-signature',
    `--format=${trailerFormat(SESSION_TRAILER)}`,
    commit,
  ]);
  const [, session, entries] = /^(\w+) (\d+)$/.exec(trailer) ?? [];
  return session ? { session, entries: Number(entries) } : undefined;
}

/**
 * Restores the files of a session's checkpoint, after passing a commit of the current files to `keep`.
 * Returns whether the conversation was rewound too.
 */
export async function revertSession(
  home: Home,
  git: Git,
  target: SessionPosition & { name: string; commit: string },
  { filesOnly, keep }: { filesOnly: boolean; keep(commit: string): Promise<unknown> },
): Promise<boolean> {
  const session = allSessions(home).find(({ id }) => id === target.session);
  const transcript = session?.transcript();
  if (
    session &&
    transcript?.entries.length &&
    !transcript.state.requestState.end &&
    isServed(session.checkout)
  )
    throw new UserError(
      `The session ${session.id} is running.`,
      `Wait for it, or interrupt it in \`ralph agent --resume ${session.id}\`.`,
    );
  await restoreFiles(git, target.commit, session ? positionOf(session) : target, keep);
  if (filesOnly || !transcript) return false;
  transcript.add({ type: 'rewind', to: target.entries, name: target.name });
  const { end, usage } = transcript.state.requestState;
  if (!end) transcript.add({ type: 'end', outcome: { kind: 'stopped' }, answer: '', usage });
  return true;
}
