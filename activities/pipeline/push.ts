import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Publication, PublishObstacle } from '../../domain/pipeline/pipeline.ts';
import { oneLine } from '../../domain/text.ts';
import { LfsStore } from '../../workspace/git/special-files/lfs.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { RunContext } from '../context.ts';
import { withConfinedHooks } from '../sandbox/branch-hooks.ts';
import type { StackedBranch } from './stack.ts';

const TRIES = 8;
const PUSH_TIMEOUT_MS = 10 * 60_000;
const LONGEST_WAIT_MS = 65 * 60_000;
const UNREACHABLE =
  /Could not resolve host|timed out|Connection (?:reset|refused)|returned error: 5\d\d|early EOF/i;

export type PublishTarget = Pick<Publication, 'branch' | 'target' | 'remote'>;
export type PublishBlocked = { obstacle: PublishObstacle };

export function blocked(names: PublishTarget, code: PublishObstacle['code'], detail = ''): PublishBlocked {
  return { obstacle: { ...names, code, detail: mask(detail) } };
}

/** Throws so that Temporal retries the activity. After several tries, it returns an obstacle for a person instead. */
export function retryLater(names: PublishTarget, cause: string, waitMs?: number): PublishBlocked {
  if (Context.current().info.attempt >= TRIES)
    return blocked(names, 'unreachable', `${cause}, also after ${TRIES} tries.`);
  const nextRetryDelay =
    waitMs === undefined ? undefined : Math.min(Math.max(waitMs || 0, 1000), LONGEST_WAIT_MS);
  throw ApplicationFailure.create({ message: mask(cause), type: 'Remote', nextRetryDelay });
}

/** Pushes without force. Returns the obstacle, if there is one. */
export async function push(
  run: RunContext,
  names: PublishTarget,
  stack: readonly Pick<StackedBranch, 'branch' | 'commit'>[],
): Promise<PublishBlocked | undefined> {
  const { remote } = names;
  const refs = stack.map(({ commit, branch }) => `${commit}:refs/heads/${branch}`);
  const env = { GIT_TERMINAL_PROMPT: '0', LC_MESSAGES: 'C', LANGUAGE: 'C' };
  const git = await withConfinedHooks(run);
  const unpushed = [...stack.map(({ commit }) => commit), '--not', `--remotes=${remote}`];
  const { ok, stderr } =
    (await (await LfsStore.of(run.git)).upload(remote, unpushed)) ??
    (await git.attempt(['push', '--quiet', '--', remote, ...refs], { env, timeoutMs: PUSH_TIMEOUT_MS }));
  if (ok) return undefined;
  const cause = `git could not push to ${remote}: ${oneLine(mask(stderr.replace(/\/\/[^/@\s]+@/g, '//')), 300)}`;
  if (UNREACHABLE.test(stderr)) return retryLater(names, cause);
  const [, behind] = /\[rejected\].* -> (\S+) \((?:fetch first|non-fast-forward)\)/.exec(stderr) ?? [];
  return behind
    ? blocked({ ...names, branch: behind }, 'remote_ahead')
    : blocked(names, 'push_failed', cause);
}
