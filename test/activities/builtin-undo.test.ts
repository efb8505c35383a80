// What a request changes, through file tools and commands, can be undone.
import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openRequestLog } from '../../activities/agents/builtin/checkpoints.ts';
import { recordCommandChanges, saveBaseline } from '../../workspace/store/changes/commands.ts';
import { undoChanges } from '../../workspace/store/changes/undo.ts';
import { workspace } from '../support/tools.ts';

const COMMIT = 'git add -A; git -c user.name=T -c user.email=t@example.invalid commit -qm a';

function session(files, setUp = '') {
  const tools = workspace(files);
  const { conversation, spec, path, home, call } = tools;
  const sh = (script) =>
    execFileSync('sh', ['-ec', script], {
      cwd: path(''),
      env: { PATH: process.env.PATH, HOME: home },
      encoding: 'latin1',
    });
  sh(setUp);
  if (setUp.includes('git init -q;')) spec.changeLog.repository = spec.root;
  const request = () => conversation.add({ type: 'request', text: 'Go' });
  request();
  const all = 'find . -name .git -prune -o';
  return {
    ...tools,
    sh,
    request,
    run: (command) => call('run_command', { command }),
    undo: (number = 1, force = false) => undoChanges(openRequestLog(conversation), `abcd-r${number}`, force),
    state: () =>
      sh(
        `${all} -type f -exec cksum {} + | sort; ${all} -perm -100 -print | sort; ${all} -perm -4 -print | sort; ${all} -type l -exec readlink {} \\;`,
      ),
  };
}

test.each([
  ['a folder that is not a repository', ''],
  ['a repository with no commit', 'git init -q;'],
  ['a repository', `git init -q; ${COMMIT}; echo more >> edited; echo mine > untracked`],
])('all changes in %s are undone', async (_, setUp) => {
  const { call, run, undo, state, sh, conversation } = session(
    {
      '.gitignore': '.env\ndata/\nnested/\n',
      '.gitattributes': '* text=auto\n',
      '.env': 'PORT=1\n',
      'data/local.db': 'rows',
      'nested/a': 'one',
      'src/crlf': 'a\r\nb\r\n',
      'src/deep/new\nline': 'a',
      edited: 'a\n',
      tool: 'a',
    },
    `chmod 600 .env; chmod +x tool; ln -s tool link; git init -q nested\n${setUp}`,
  );
  const [before, objects] = [state(), sh('find . -path "*/.git/objects/*"')];
  await call('edit_file', { path: '.env', old_string: '1', new_string: '2' });
  await call('edit_file', { path: 'nested/a', old_string: 'one', new_string: 'two' });
  await call('write_file', { path: 'made/deep/a', content: 'a' });
  await run(
    'rm -rf src data .env untracked link; echo x > edited; chmod -x tool; ln -s made src; mkdir link; touch link/a',
  );
  conversation.end({ kind: 'done' });

  expect(conversation.state.requestState.end.undo).toMatchObject({
    checkpoint: 'abcd-r1',
    files: expect.arrayContaining(['.env', 'made/deep/a', 'src/crlf']),
  });
  expect(undo()).toMatchObject({ removed: ['link/a', 'made/deep/a'], unrestored: [] });
  expect([state(), sh('find . -path "*/.git/objects/*"')]).toEqual([before, objects]);
});

test("the user's edits before, between and after requests are kept", async () => {
  const { run, undo, sh, request, read } = session({ a: '0', between: '0', after: '0', other: '0' });
  await run('for f in a between after; do printf 1 >> $f; done');
  sh('printf u >> between; printf u >> other; touch mine');
  request();
  await run('for f in a between; do printf 2 >> $f; done');
  sh('printf u >> after; printf u >> other');
  const contents = () => ['a', 'between', 'after', 'other', 'mine'].map(read);

  expect(undo()).toMatchObject({
    restored: ['a'],
    unrestored: [
      { path: 'after', reason: 'changed' },
      { path: 'between', reason: 'changed' },
    ],
  });
  expect(contents()).toEqual(['0', '01u2', '01u', '0uu', '']);
  request();
  expect(undo(1, true).unrestored).toEqual([]);
  expect(contents()).toEqual(['0', '0', '0', '0uu', '']);
  undo(3);
  expect(contents()).toEqual(['0', '01u2', '01u', '0uu', '']);
});

test('what has no copy is reported, and never deleted', async () => {
  const { run, undo, sh } = session(
    { '.gitignore': 'big/\n' },
    `git init -q; ${COMMIT}; mkdir big; cd big; touch $(seq 1100); dd if=/dev/zero of=../huge bs=1 count=1 seek=110000000 2>&1`,
  );
  await run(
    `rm big/999 huge; : > .gitignore; git init -q new; git -c user.name=T -c user.email=t@example.invalid commit -qm b --allow-empty`,
  );

  const { restored, unrestored } = undo();
  expect([restored, unrestored.map(({ path }) => path).sort()]).toEqual([
    ['.gitignore'],
    ['.git', 'big', 'huge', 'new/.git'],
  ]);
  expect(sh('ls big | wc -l').trim()).toBe('1099');
});

test('a change that is found long after a crash may be the user’s, so it needs --force', async () => {
  const { conversation, undo, sh, read, home } = session({ a: 'old' });
  const log = openRequestLog(conversation);
  await saveBaseline(log, { hidden: home, inRepository: false, isCheck: false });
  utimesSync(join(log.dir, 'baseline/scan'), 1, 1);
  sh('echo new > a');
  await recordCommandChanges(log);

  expect(undo().unrestored).toMatchObject([{ path: 'a', reason: 'changed' }]);
  undo(1, true);
  expect(read('a')).toBe('old');
});
