import { expect, test } from 'vitest';
import { calls, plan, runAll, sharedSandbox, statuses } from '../../support/e2e.ts';

const sandbox = sharedSandbox();
sandbox.project().git('config', '--global', 'protocol.file.allow', 'always');

const reasons = (status) => Object.fromEntries(status.tasks.map(({ id, reason }) => [id, reason]));
const checked = (checks) => plan(...Object.entries(checks).map(([id, validation]) => ({ id, validation })));

test("a scaffolder's repository lands as files, and no link out of the repository does", async () => {
  const project = sandbox.project({
    ...checked({
      scaffold: 'test -e app/index.js -a -e app/second',
      install: 'test -e install.txt',
      chain: 'test -e chain.txt',
      folder: 'test -e folder.txt',
    }),
    '.gitignore': 'node_modules/\nvenv/\n.env\n',
    '.worktreeinclude': 'config/.env\n',
    'config/keep': '',
  });
  project.write({ 'node_modules/dep/index.js': 'mine', 'config/.env': 'A=1' });
  const script = `work; case $id$n in
    scaffold1) git init -q app; cd app; echo out/ > .gitignore; mkdir out; touch index.js out/x; git add -A; git commit -qm init;;
    scaffold2) ls -A app > "$NOTES/app"; touch app/second;;
    install1) ln -s ${project.dir}/node_modules node_modules; ln -s ${project.dir}/venv venv; ln -s app/index.js inside;;
    chain1) ls -A > "$NOTES/root"; ln -s .. app/up; ln -s app/up/.. out;;
    chain2) rm out;;
    folder1) rm -r config; ln -s ${project.dir}/config config;;
  esac`;
  const { stdout } = await project.ralph([...runAll(script), '--max-attempts', '2']);

  const status = await project.status();
  expect(statuses(status)).toEqual({
    scaffold: 'done',
    install: 'done',
    chain: 'done',
    folder: 'dead_letter',
  });
  expect(project.git('ls-files', 'app', 'inside', 'node_modules', 'venv', 'out').split('\n')).toEqual([
    'app/.gitignore',
    'app/index.js',
    'app/second',
    'app/up',
    'inside',
  ]);
  expect(project.note('app').split('\n')).toEqual(['.gitignore', 'index.js']);
  const history = /its history is in (\S+)\.$/m.exec(stdout)?.[1];
  expect(project.git(`--git-dir=${history}`, 'log', '--format=%s')).toBe('init');
  expect(project.note('root')).not.toMatch(/node_modules|venv/);
  expect(project.note('prompt-chain-2')).toContain('out is a symbolic link that leads outside');
  expect(reasons(status).folder).toContain('config is a symbolic link');
  expect([project.read('node_modules/dep/index.js'), project.read('config/.env')]).toEqual(['mine', 'A=1']);
});

test('a submodule may move to a published commit; other work in it is refused and kept', async () => {
  const inner = sandbox.project({ file: 'old' });
  const library = sandbox.project({ version: '1' });
  library.git('submodule', 'add', '--quiet', inner.dir, 'inner');
  library.commit('Add inner');
  const project = sandbox.project(
    checked({ edit: 'false', commit: 'false', bump: 'grep -q 2 lib/version', add: 'test -e extra/file' }),
  );
  project.git('submodule', 'add', '--quiet', library.dir, 'lib');
  project.git('config', '-f', '.gitmodules', 'submodule.lib.ignore', 'all');
  project.commit('Add lib');
  // The bump below leaves the inner submodule at its old commit, as `git checkout` does.
  inner.commit('Newer');
  library.git('-C', 'inner', 'pull', '--quiet');
  library.write({ version: '2' });
  library.commit('Version 2');
  const script = `case $id in
    edit) work; echo edited > lib/inner/file; echo new > lib/untracked
      echo '{"requestedStatus": "blocked", "blocker": "lib must change"}';;
    commit) ls lib > "$NOTES/lib"; echo fixed > lib/version; git -C lib commit -qam fix;;
    bump) git -C lib fetch -q; git -C lib checkout -q origin/main;;
    add) git submodule add -q ${inner.dir} extra; git init -q app; touch app/f
      git -C app add f; git -C app commit -qm f; git submodule add -q ./app app;;
  esac`;
  const { output } = await project.ralph(runAll(script));

  const status = await project.status();
  expect(statuses(status), output).toEqual({
    edit: 'blocked',
    commit: 'blocked',
    bump: 'done',
    add: 'done',
  });
  expect(project.note('prompt-edit-1')).toContain('These folders are git submodules: lib.');
  expect(calls(project)).toEqual(['edit', 'commit', 'commit', 'bump', 'add']);
  expect(project.note('prompt-commit-2')).toContain(
    'A submodule can only be moved to a commit that its remote has.',
  );
  expect(project.note('lib')).toBe('inner\nversion');
  expect(project.git('rev-parse', 'HEAD:lib')).toBe(library.git('rev-parse', 'HEAD'));
  const clone = sandbox.project({}, { commit: false });
  clone.git('clone', '--quiet', '--recurse-submodules', project.dir, 'copy');
  expect([clone.read('copy/extra/file'), clone.read('copy/app/f')]).toEqual(['old', '']);

  await project.ralph(['stop', '--now']);
  expect((await project.ralph(['clean'])).code).toBe(0);
  project.git('gc', '--quiet', '--prune=now');
  const refsOf = (id) => reasons(status)[id].match(/refs\/ralph\/[^`]+/g);
  const [outer, nested] = refsOf('edit');
  expect(project.git('show', `${outer}:untracked`, `${nested}:file`)).toBe('new\nedited');
  expect(reasons(status).commit).toContain('the submodule lib has commits that its remote does not have');
  project.git('-C', 'lib', 'fetch', project.dir, ...refsOf('commit'));
  expect(project.git('-C', 'lib', 'log', '-1', '--format=%s', 'FETCH_HEAD')).toBe('fix');
});

test('with no sandbox, changes to the checkout are reported and left alone, and an ignored file is never overwritten', async () => {
  const project = sandbox.project({
    ...checked({ lands: 'test -e lands.txt', astray: 'grep -q new a.txt', track: 'test -e local.json' }),
    '.gitignore': 'local.json\n',
    'a.txt': 'old',
  });
  project.write({ 'notes.txt': 'untracked', 'local.json': 'mine' });
  const script = `case $id in
    lands) work; echo more >> ${project.dir}/notes.txt;;
    astray) echo new > ${project.dir}/a.txt;;
    track) : > .gitignore; echo theirs > local.json;;
  esac`;
  const { stdout } = await project.ralph([...runAll(script), '--max-attempts', '1', '--sandbox', 'off']);

  expect(stdout.match(/(?<=Your checkout changed during the attempt at ).*?(?=\. If)/g)).toEqual([
    'lands: notes.txt',
    'astray: a.txt',
  ]);
  expect(reasons(await project.status()).astray).toContain(
    'changed nothing; meanwhile a.txt changed in the main checkout',
  );
  expect(project.landed('ralph/main')).toEqual(['lands', 'track']);
  expect(stdout).toContain('git would overwrite your ignored local.json without asking');
  expect(stdout).not.toContain('git merge');
  expect([project.read('a.txt'), project.read('local.json')]).toEqual(['new\n', 'mine']);
});

test("a hand-in takes a new repository's files and a submodule's commit, and leaves the user's repositories alone", async () => {
  const library = sandbox.project({ version: '1' });
  const project = sandbox.project(checked({ T1: 'test -e app/index.js && grep -q 2 lib/version' }));
  project.git('submodule', 'add', '--quiet', library.dir, 'lib');
  project.commit('Add lib');
  library.write({ version: '2' });
  library.commit('Version 2');
  project.git('clone', '--quiet', library.dir, 'mine');
  await project.ralph(['prompt']);
  project.git('-C', 'mine', 'commit', '--quiet', '--allow-empty', '-m', 'Unrelated');
  project.git('-C', 'lib', 'pull', '--quiet');
  project.git('init', '--quiet', 'app');
  project.write({ 'app/index.js': 'work' });
  const result = await project.ralph(['task', 'done', 'T1']);

  expect(project.landed(), result.output).toEqual(['T1']);
  expect(project.git('ls-files', 'app', 'mine')).toBe('app/index.js');
  expect(project.git('status', '--short')).toBe('?? mine/');
  expect(project.git('-C', 'app', 'status', '--short')).toBe('?? index.js');
});

test('work that is force-added lands, other stray work is kept, and .env stays ignored', async () => {
  const project = sandbox.project({
    ...checked({ force: 'test -e lib/fixture.js', stray: 'test -e stray.txt', expose: 'test -e expose.txt' }),
    '.gitignore': 'lib/\n.env\n',
    'src/main.js': '',
  });
  project.write({ '.env': 'A=1' });
  const script = `work; case $id in
    force) mkdir -p lib node_modules; touch lib/fixture.js lib/built.js node_modules/x; git add -f lib/fixture.js node_modules;;
    stray) mkdir src/lib; echo util > src/lib/util.js; git worktree add -q inner; echo inner > inner/new;;
    expose) echo lib/ > .gitignore;;
  esac`;
  const { stdout } = await project.ralph([...runAll(script), '--max-attempts', '1']);

  const status = await project.status();
  expect(statuses(status)).toEqual({ force: 'done', stray: 'done', expose: 'done' });
  expect(project.git('ls-files', 'lib', 'node_modules', 'src/lib', 'inner')).toBe('lib/fixture.js');
  const [worktree, ignored, ...others] = stdout.match(/refs\/ralph\/work\/\S+-(?:worktree-1|ignored)/g);
  expect([project.git('show', `${worktree}:new`, `${ignored}:src/lib/util.js`), others]).toEqual([
    'inner\nutil',
    [],
  ]);
  expect(stdout).toContain('review: .gitignore no longer ignores .env');
  expect(project.git('status', '--short')).toBe('');
});
