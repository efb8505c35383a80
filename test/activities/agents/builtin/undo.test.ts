// What a request changes, through file tools and commands, can be undone.
import { execFileSync } from 'node:child_process';
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openRequestLog } from '../../../../activities/agents/builtin/checkpoints.ts';
import {
  checkpointsOfSession,
  positionAt,
  revertToSnapshot,
  undoLastRequest,
} from '../../../../client/api/agent/checkpoints.ts';
import { CHANGE_LOGS } from '../../../../client/api/agent/sessions.ts';
import { describeSessionRevert } from '../../../../client/cli/output/revert.ts';
import { describeUndo } from '../../../../domain/agent/conversation/events.ts';
import { Git } from '../../../../workspace/git/git.ts';
import { recordCommandChanges, saveBaseline } from '../../../../workspace/store/changes/commands.ts';
import { undoChanges } from '../../../../workspace/store/changes/undo.ts';
import { Home } from '../../../../workspace/store/home.ts';
import { SANDBOX_TOOL } from '../../../support/confined.ts';
import { workspace } from '../../../support/tools.ts';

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
    closingLine() {
      conversation.end({ kind: 'done' });
      return describeUndo(conversation.state.requestState.end.undo);
    },
    useSandbox: () =>
      Object.assign(spec.bounds, {
        work: spec.root,
        sandbox: { tool: SANDBOX_TOOL, readable: [], writable: [], passEnv: [] },
      }),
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
  const { run, undo, sh, closingLine } = session(
    { '.gitignore': 'dist/\n' },
    `git init -q; ${COMMIT}; mkdir dist; cd dist; touch $(seq 1100); dd if=/dev/zero of=../huge bs=1 count=1 seek=110000000 2>&1`,
  );
  await run(
    `rm dist/999 huge; : > .gitignore; git init -q new; git -c user.name=T -c user.email=t@example.invalid commit -qm b --allow-empty`,
  );

  expect(closingLine()).toContain(
    'switched branches, which only git can undo. The changes to dist, huge, new/.git cannot be undone, because ralph has no copy. Undo the rest with',
  );
  const { restored, unrestored } = undo();
  expect(unrestored.find(({ path }) => path === 'dist').message).toContain('Install or build them again');
  expect([restored, unrestored.map(({ path }) => path).sort()]).toEqual([
    ['.gitignore'],
    ['.git', 'dist', 'huge', 'new/.git'],
  ]);
  expect(sh('ls dist | wc -l').trim()).toBe('1099');
});

test('/undo after a commit restores the files of the request before it, and says that the commit stays', async () => {
  const { run, request, conversation, spec, home, sh } = session({ a: 'old' }, `git init -q; ${COMMIT}`);
  spec.changeLog.dir = join(home, CHANGE_LOGS, 'abcd');
  const undo = () =>
    undoLastRequest({
      id: 'abcd',
      home: new Home({ RALPH_HOME: home }),
      transcript: () => conversation.transcript,
    });
  await run(`${COMMIT} --allow-empty`);
  await expect(undo()).rejects.toThrow('no request to undo');
  request();
  const head = sh('git rev-parse HEAD').slice(0, 10);
  await run('echo new > a');
  request();
  await run(COMMIT);

  const said = describeSessionRevert(await undo()).join('\n');
  expect(said).toMatch(new RegExp(`^restored +a\nReverted 1 file.*\n.*made a commit.*HEAD was at ${head}`));
  expect(sh('cat a; git show HEAD:a')).toBe('oldnew\n');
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

test.skipIf(!SANDBOX_TOOL)('ignored data and nested repositories survive `rm -rf`', async () => {
  const { run, undo, sh, state, useSandbox, closingLine } = session(
    { '.gitignore': 'data/\n', 'sub/a': 'a', 'data/inner/a': 'a' },
    `for r in sub data/inner; do (cd $r; git init -q .; ${COMMIT}); done; git init -q; ${COMMIT} 2>&1; cd data; touch $(seq 1200)`,
  );
  useSandbox();
  const look = () => state() + sh('git -C sub log; git -C data/inner log');
  const before = look();
  await run('git init -q own');
  expect(await run('rm -rf own')).not.toContain('ERROR');
  expect(await run('rm -rf sub data')).toContain('ERROR');

  expect(closingLine()).toContain('Undo it with');
  expect(undo().unrestored).toEqual([]);
  expect(look()).toBe(before);
});

test.skipIf(!SANDBOX_TOOL)('an active hooks folder that git ignores can be run but not changed', async () => {
  const { call, run, read, useSandbox } = session(
    { '.husky/_/.gitignore': '*', '.husky/_/pre-commit': 'echo ran' },
    'git init -q; git config core.hooksPath .husky/_; ln -s .husky/_ link',
  );
  useSandbox();
  for (const path of ['.husky/_/post-merge', 'link/post-merge'])
    expect(await call('write_file', { path, content: 'a' })).toContain('only a person may change it');
  expect(await run('echo a > .husky/_/pre-commit')).toContain('ERROR');
  expect(await run('sh .husky/_/pre-commit > .husky/pre-push')).not.toContain('ERROR');
  await call('write_file', { path: '.husky/pre-commit', content: 'a' });
  expect(['_/pre-commit', 'pre-push', 'pre-commit'].map((name) => read(`.husky/${name}`))).toEqual([
    'echo ran',
    'ran\n',
    'a',
  ]);
});

const SECRET = 'q8Zr41mXv0Lk27TbWc';

test('the model and the user are told of secrets that a command copies', async () => {
  const { run, closingLine } = session(
    { '.gitignore': '*.bak\n', '.env': `API_KEY=${SECRET}\n` },
    'git init -q;',
  );
  expect(await run('cp .env env.bak; echo PORT=1 >> .env')).not.toContain('Secrets were');
  expect(await run('cp .env .env.sample; cp .env notes')).toContain(
    'Secrets were copied to .env.sample (API_KEY), notes (API_KEY), which git does not ignore. Remove them now',
  );
  await run('echo API_KEY= > notes');
  expect(closingLine()).toContain('Warning: Secrets were copied to .env.sample (API_KEY), which');
});

test('a checkpoint keeps files with secrets out of git, and a revert still restores them', async () => {
  const {
    run,
    sh,
    read,
    spec,
    home: dir,
  } = session(
    { config: 'a\n', plain: 'a' },
    `git init -q; ${COMMIT}; echo API_KEY=${SECRET} > .env; cp .env notes; printf '${SECRET}\\r\\n' > config`,
  );
  spec.autoCheckpoint = true;
  spec.changeLog.dir = join(dir, 'changes/abcd');
  const [git, home] = [new Git(spec.root), new Home({ RALPH_HOME: dir })];
  const revert = async (name) => {
    const commit = await git.run(['rev-parse', `refs/ralph/checkpoints/${name}`]);
    const logged = checkpointsOfSession(home, 'abcd').find((one) => one.name === name);
    return revertToSnapshot(home, git, { name, commit, ...(await positionAt(git, commit)) }, {}, logged);
  };
  await run('rm .env; echo b > notes; cat config >> plain');
  sh(`echo ${SECRET} > new.key`);
  const contents = () => ['.env', 'notes', 'config', 'plain', 'new.key'].map(read);
  const [env, config, key] = [`API_KEY=${SECRET}\n`, `${SECRET}\r\n`, `${SECRET}\n`];

  const { saved, unrestored } = await revert('abcd-1');
  expect([unrestored, contents()]).toEqual([[], [env, env, config, 'a', key]]);
  await revert(saved);
  expect(contents()).toEqual([env, 'b\n', config, `a${config}`, key]);
  expect(sh('git cat-file --batch-all-objects --batch')).not.toContain(SECRET);
});
