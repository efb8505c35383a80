import { localDate } from '../../domain/backlog/state.ts';
import { markerOf } from '../../domain/follow/markers.ts';
import type { RunProgress } from '../../domain/follow/observation.ts';
import { runProgress } from '../../domain/follow/run-progress.ts';
import type { FollowSpec } from '../../domain/follow/spec.ts';
import type { Comment, Forge } from '../../domain/forge/forge.ts';
import { isTrusted } from '../../domain/forge/trust.ts';
import { oneLine } from '../../domain/text.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import { sendNotice } from '../reporting/notice.ts';
import type { Backend, RunName } from './backend.ts';

/** What every activity of a followed pull request or a backlog works with. */
export interface ForgeContext {
  backend: Backend;
  spec: FollowSpec;
  forge: Forge;
}

export const today = (): string => localDate(Date.now());

/** The comments of people and bots whom ralph trusts, of the user, and of ralph itself. */
export async function trustedComments(
  { forge, spec }: Pick<ForgeContext, 'forge' | 'spec'>,
  number: number,
  of: 'issue' | 'pull_request',
): Promise<Comment[]> {
  const comments = await forge.comments(number, of);
  if (comments.length === 0) return comments;
  const viewer = await forge.viewer();
  const authors = new Map(comments.map(({ author }) => [author?.login, author]));
  const trusted = new Set<string | undefined>();
  for (const [login, author] of authors)
    if (login === viewer || (await isTrusted(forge, author, spec.bots))) trusted.add(login);
  // With the token of an app or a CI job, ralph's own comments are a bot's.
  const isOwn = ({ author, body }: Comment): boolean =>
    viewer === null && !!author?.isBot && !!markerOf(body);
  return comments.filter((comment) => trusted.has(comment.author?.login) || isOwn(comment));
}

export async function progressOf({ backend }: ForgeContext, name: RunName): Promise<RunProgress | null> {
  const run = await backend.readRun(name);
  return run && runProgress(run.spec, run.snapshot);
}

/** Sends a notice. A failure is ignored, because the same text is in `ralph pipeline status`. */
export async function notice(
  { backend, spec }: ForgeContext,
  event: 'pull_request' | 'issue' | 'trouble',
  url: string | null,
  message: string,
): Promise<void> {
  const text = oneLine(mask(url ? `${url}: ${message}` : message), 1000);
  const fields = {
    event: `${event}_needs_you`,
    url,
    message: mask(message),
    timestamp: new Date().toISOString(),
  };
  await sendNotice(spec.notify, backend.project, text, fields).catch(console.error);
}
