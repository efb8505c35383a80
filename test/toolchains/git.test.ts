// Whole runs in repositories that need git-crypt, or a git that has reftable. NEW_GIT names the folder of such a git.
import { execFileSync, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownSandbox, plan, runAll, statuses, until } from '../support/e2e.ts';
import { isMissing } from './support.ts';

const { NEW_GIT = '', CI } = process.env;
const hasReftable = /--ref-format/.test(String(spawnSync(join(NEW_GIT, 'git'), ['init', '-h']).stdout));

test.skipIf(!hasReftable && !CI)(
  'parallel work lands in a shallow, partial, sparse clone with reftable and SHA-256, while the user commits',
  async () => {
    const sandbox = ownSandbox({ GIT_DEFAULT_REF_FORMAT: 'reftable', GIT_DEFAULT_HASH: 'sha256' });
    if (NEW_GIT) {
      sandbox.uninstall('git');
      writeFileSync(join(sandbox.bin, 'git'), `#!/bin/sh\nexec '${NEW_GIT}/git' "$@"\n`, { mode: 0o755 });
    }
    const origin = sandbox.project({
      'PLAN.md': '- [ ] T1: One\n- [ ] T2: Two\n',
      'app/a': '',
      'lib/b': '',
      'lib/c': '',
    });
    origin.git('config', 'uploadpack.allowFilter', 'true');
    origin.commit('Second');
    const project = sandbox.project({}, { commit: false });
    execFileSync('rm', ['-rf', project.path('.git')]);
    const options = ['--depth=1', '--filter=blob:none', '--sparse', `--separate-git-dir=${project.dir}.git`];
    project.git('clone', '--quiet', ...options, `file://${origin.dir}`, '.');
    project.git('sparse-checkout', 'set', '--sparse-index', 'app');
    const script = `set -e; mkdir -p new; work; echo $id > new/$id; [ $id = T2 ] || { hold; echo edited > lib/b; }
      git stash -uq; git stash pop -q; git add -A; git commit -qm mine`;
    const run = project.start([...runAll(script, 'test -f lib/c'), 'PLAN.md', '--parallel', '2']);
    await project.noted('holding');
    // Once T2 has been delivered, ralph leaves the checkout alone until T1 ends.
    await until(() => project.landed().includes('T2'));
    project.write({ 'app/a': 'mine' });
    project.git('commit', '--quiet', '-m', 'Mine', 'app/a');
    project.release();
    const { code, output } = await run.done;

    expect([code, project.landed().sort()], output).toEqual([0, ['T1', 'T2']]);
    expect(project.git('ls-tree', '-r', '--name-only', 'HEAD', 'lib', 'new')).toBe(
      'lib/b\nlib/c\nnew/T1\nnew/T2',
    );
    expect(project.git('show', 'HEAD:lib/b', 'HEAD:app/a')).toBe('edited\nmine');
    expect(project.git('show', 'HEAD:.ralph/progress.md').match(/T\d/g).sort()).toEqual(['T1', 'T2']);
    expect([project.git('sparse-checkout', 'list'), project.has('lib'), project.git('status', '-s')]).toEqual(
      ['app', false, ''],
    );
  },
);

test.skipIf(isMissing('git-crypt --version'))(
  'agents see what git-crypt encrypts but not its key, and commit no clear text',
  async () => {
    const sandbox = ownSandbox();
    sandbox.allow('git-crypt');
    const project = sandbox.project({
      ...plan('edit', 'move'),
      '.gitattributes': 'private/* filter=git-crypt-ops diff=git-crypt-ops\n',
    });
    execFileSync('git-crypt', ['init', '-k', 'ops'], { cwd: project.dir, env: sandbox.env, stdio: 'ignore' });
    project.write({
      'private/a': 'hidden one\n',
      '.git/hooks/pre-commit': '#!/bin/sh\ngit-crypt status -e\n',
    });
    project.commit('Add a private file');
    const script = `set -e; case $id in
    edit) echo hidden two >> private/a; echo TOKEN=hidden-0123456789abcdef > private/.env
      { git diff; ls ${project.path('.git/git-crypt')}; } > $NOTES/seen; git add -A; git commit -qm mine;;
    move) git mv private/a public;;
  esac`;
    const { output } = await project.ralph([
      ...runAll(script, 'grep -q one private/a || test -f public'),
      '--max-attempts',
      '1',
    ]);

    expect(statuses(await project.status()), output).toEqual({ edit: 'done', move: 'dead_letter' });
    expect(output).toContain('public would put encrypted content into git as clear text');
    expect(project.note('seen')).toMatch(/ hidden one\n\+hidden two$/);
    expect([project.read('private/a'), project.has('private/.env')]).toEqual([
      'hidden one\nhidden two\n',
      true,
    ]);
    expect(project.git('cat-file', '--batch-all-objects', '--batch')).not.toContain('hidden');
    expect(
      spawnSync('grep', ['-rlE', 'hidden (one|two)', '--include=*.patch', '.ralph'], { cwd: project.dir })
        .status,
    ).toBe(1);
  },
);
