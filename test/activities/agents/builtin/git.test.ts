// Only a git command that the user has approved can write to the repository.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SANDBOX_TOOL } from '../../../support/confined.ts';
import { workspace } from '../../../support/tools.ts';

const COMMIT = `git add -A && git commit -qm "$(cat <<'EOF'\nfeat(a): Add it\n\nIt costs $5.\nEOF\n)"`;
const INIT =
  'git init -q; git config user.name T; git config user.email t@example.invalid; git commit -qm First --allow-empty';

function repository(more = {}, setUp = INIT) {
  const tools = workspace({ 'sub/a': 'a' }, { unasked: [], ...more });
  const { spec, home, call, conversation } = tools;
  const sh = (script) =>
    execFileSync('sh', ['-ec', script], {
      cwd: spec.root,
      env: { PATH: process.env.PATH, HOME: home },
      encoding: 'utf8',
    });
  sh(setUp);
  spec.changeLog.repository = spec.root;
  spec.bounds.sandbox = { tool: SANDBOX_TOOL, readable: [], writable: [], passEnv: [] };
  conversation.add({ type: 'request', text: 'Go' });
  return {
    ...tools,
    sh,
    run: (command) => call('run_command', { command }),
    log: () => sh('git log --format=%s'),
  };
}

describe.skipIf(!SANDBOX_TOOL)('in the sandbox', () => {
  test.each([
    ['a repository', INIT, ''],
    ['a folder of a repository', INIT, 'sub'],
    [
      'a linked worktree',
      `mkdir ../main; cd ../main; ${INIT}; git worktree add -q ../linked; mv ../linked/.git ../project; git worktree repair ../project 2>&1`,
      '',
    ],
  ])('a confirmed commit works in %s', async (_, setUp, folder) => {
    const { run, answer, log, spec, lastResult } = repository({}, setUp);
    spec.root = spec.cwd = spec.bounds.work = join(spec.root, folder);
    expect(await run(COMMIT)).toMatch(/^ASKS/);
    expect(await answer('y')).toMatch(/status 0/);
    expect([log(), lastResult().effect]).toEqual(['feat(a): Add it\nFirst\n', 'ran']);
  });

  test('no other command can write to .git, and none to its hooks or settings', async () => {
    const { run, answer, log, sh, spec } = repository();
    sh('echo git commit -qm Script --allow-empty > script');
    for (const command of [
      'sh script',
      'git add -A; touch .git/hooks/pre-commit',
      'git add -A; git config a.b c',
    ]) {
      await run(command);
      expect(await answer('y')).toMatch(/^ERROR/);
    }
    await run('git add -A; echo ../sub > .git/commondir');
    await answer('y');
    spec.unasked = null;
    expect(await run(COMMIT)).toMatch(/^ERROR .*keeps .git read-only.*allowed_commands/);
    expect(log()).toBe('First\n');
  });

  test.each(['git add -A && git commit -qm Second', 'git commit -qam Second'])(
    'the hooks of `%s` can stage, edit the message and refuse, but cannot write to .git',
    async (command) => {
      const { run, answer, log, sh } = repository();
      sh(`mkdir hooks; git config core.hooksPath hooks; git branch kept
printf '%s\\n' '#!/bin/sh' 'if [ -e refuse ]; then echo Refused by the hook; exit 1; fi' 'git stash store $(git stash create) || exit' \\
  'git branch -D kept; touch .git/written; echo formatted > sub/a; git add sub/a' > hooks/pre-commit
printf '%s\\n' '#!/bin/sh' 'echo "$(cat "$1") on $(git branch --show-current)" > "$1"' > hooks/commit-msg
chmod +x hooks/*; git checkout -qb work; git add -A; git commit -qnm Hooks; echo b > sub/a; touch refuse`);
      await run(command);
      expect(await answer('y')).toMatch(/^ERROR.*Refused by the hook/s);
      sh('rm refuse');
      await run(command);
      expect(await answer('y')).toMatch(/status 0/);

      expect([log(), sh('git show HEAD:sub/a'), sh('git status --short')]).toEqual([
        'Second on work\nHooks\nFirst\n',
        'formatted\n',
        '',
      ]);
      expect(
        sh('git fsck --no-dangling; git branch --list kept; git stash list; ls .git | grep written || :'),
      ).toBe('  kept\n');
    },
  );

  test('the settings can approve a commit, but nothing that comes with it', async () => {
    const allowed = ['git', 'sh'];
    const { run, log, sh, lastResult } = repository({ allowed, unasked: allowed });
    sh('git config commit.gpgSign true');
    expect(await run('sh script && git commit -m x')).toMatch(/^ASKS/);
    expect(await run('git branch other')).toMatch(/^ERROR/);
    await run(COMMIT);
    expect([log(), lastResult().notice]).toEqual([
      'feat(a): Add it\nFirst\n',
      expect.stringContaining('cannot sign'),
    ]);
  });
});
