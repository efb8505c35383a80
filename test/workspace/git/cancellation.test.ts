import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { fastForward } from '../../../workspace/git/checkout/fast-forward.ts';
import { withCancellation } from '../../../workspace/git/launcher/cancellation.ts';
import { launch } from '../../../workspace/git/launcher/launcher.ts';
import { updateOwnRef } from '../../../workspace/git/locks.ts';
import { scratchRepository } from '../../support/repository.ts';
import { isRunning } from '../../support/sandbox.js';
import { scratchFolder } from '../../support/scratch.ts';

const HANG = 'echo $$ >.git/pid.new; mv .git/pid.new .git/pid; exec sleep 600';

/** Runs `work`, and cancels it once a hook has started to hang. */
function cancelWhenHanging(dir, work) {
  const controller = new AbortController();
  const hanging = vi.waitUntil(() => existsSync(join(dir, '.git/pid')), { timeout: 60_000 });
  void hanging.then(() => controller.abort());
  return withCancellation(controller.signal, work);
}

function repositoryWithNextCommit() {
  const repository = scratchRepository({ 'a.txt': 'a\n', 'staged.txt': '', 'edited.txt': '' });
  const next = repository.sh(`git switch -qc next; echo b >a.txt; echo new >new.txt; git add -A
    git commit -qm next; git switch -q main; git rev-parse next
    echo mine >staged.txt; git add staged.txt; echo mine >edited.txt`);
  return { ...repository, next };
}

test('a quick command still runs after the cancellation', async () => {
  const { git } = scratchRepository();
  const branch = await withCancellation(AbortSignal.abort(), () => git.run(['branch', '--show-current']));
  expect(branch).toBe('main');
});

test.each([
  ['a hook', (hook) => hook('pre-commit', HANG)],
  ['a hook that ignores SIGTERM', (hook) => hook('pre-commit', `trap '' TERM; ${HANG}`)],
  [
    'a signing program',
    (hook, sh) => {
      hook('sign', HANG);
      sh('git config commit.gpgSign true; git config gpg.program "$PWD/.git/hooks/sign"');
    },
  ],
])('cancelling ends %s, and git leaves no lock', async (_, arrange) => {
  const { dir, git, sh, hook } = scratchRepository();
  arrange(hook, sh);
  sh('echo b >a.txt');
  await expect(cancelWhenHanging(dir, () => git.withHooks().attempt(['commit', '-am', 'b']))).rejects.toThrow(
    'cancelled',
  );
  expect(isRunning(Number(readFileSync(join(dir, '.git/pid'), 'utf8')))).toBe(false);
  expect(sh('find .git -name "*.lock"')).toBe('');
  expect(await git.run(['log', '--format=%s'])).toBe('start');
});

test('a command that hangs with no descendant is signalled itself', async () => {
  const cwd = scratchFolder();
  const hang = () => launch(['sh', '-c', 'echo $$ >pid; exec sleep 600'], { cwd, timeoutMs: 600_000 });
  await expect(withCancellation(AbortSignal.abort(), hang)).rejects.toThrow('cancelled');
  expect(isRunning(Number(readFileSync(join(cwd, 'pid'), 'utf8')))).toBe(false);
});

test('a timeout is reported as a failed command', async () => {
  const { git, hook } = scratchRepository();
  hook('pre-commit', HANG);
  const result = await git.withHooks().attempt(['commit', '--allow-empty', '-m', 'b'], { timeoutMs: 200 });
  expect(result).toMatchObject({ ok: false, stderr: expect.stringContaining('timed out') });
});

test('a background job is not cancelled after the work that started it has ended', async () => {
  let job: Promise<{ exitCode: number }> | undefined;
  await withCancellation(AbortSignal.abort(), async () => {
    job = new Promise(setImmediate).then(() => launch(['sleep', '2'], { cwd: '/', timeoutMs: 60_000 }));
  });
  expect((await job).exitCode).toBe(0);
});

test('a fast-forward that is cancelled between the files and the branch leaves the checkout as it was', async () => {
  const { dir, git, sh, hook, next } = repositoryWithNextCommit();
  const before = sh('git rev-parse HEAD; git status --porcelain; cat *.txt');
  hook('reference-transaction', `if [ $1 = prepared ] && grep -q refs/heads/main; then ${HANG}; fi`);
  await expect(cancelWhenHanging(dir, () => fastForward(git.withHooks(), next))).rejects.toThrow('cancelled');
  expect(sh('git rev-parse HEAD; git status --porcelain; cat *.txt; find .git -name "*.lock"')).toBe(before);
});

test('a fast-forward that is cancelled in its post-merge hook has succeeded', async () => {
  const { dir, git, sh, hook, next } = repositoryWithNextCommit();
  hook('post-merge', HANG);
  expect(await cancelWhenHanging(dir, () => fastForward(git.withHooks(), next))).toBeNull();
  expect(sh('git rev-parse HEAD; git status --porcelain')).toBe(`${next}\n M edited.txt\nM  staged.txt`);
});

test('a hook runs only when it is asked for', async () => {
  const { git, sh, hook } = scratchRepository();
  hook('reference-transaction', '[ $1 != committed ] || cut -d" " -f3 >>.git/seen');
  await updateOwnRef(git, 'refs/ralph/work/x', 'HEAD');
  await updateOwnRef(git.withHooks(), 'refs/heads/ralph/main', 'HEAD');
  expect(sh('cat .git/seen; git rev-parse refs/ralph/work/x')).toBe(
    `refs/heads/ralph/main\n${sh('git rev-parse HEAD')}`,
  );
});
