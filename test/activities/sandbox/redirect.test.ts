// Commands in a worktree see that worktree's code, however the user's environment leads into their checkout.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findSandbox } from '../../../workspace/sandbox/tools.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

const found = await findSandbox();
const TOOLS = [null, ...('tool' in found ? [found.tool] : [])];

/** A checkout, and a worktree in which every "checkout" in these files reads "worktree". */
function project(files) {
  const { dir, sh, git } = scratchRepository({
    '.gitignore': '.venv\nnode_modules\ndist\nbuild\ntools\n*.egg-info\n',
    ...files,
  });
  const outside = scratchFolder();
  const work = join(outside, 'ralph home/work');
  sh(`git worktree add -q --detach '${work}'`);
  const write = (path, text) => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  };
  for (const [path, text] of Object.entries(files))
    write(join(work, path), text.replaceAll('checkout', 'worktree'));

  /** Returns a function that runs a command as ralph does, for a user with these variables. */
  async function user(variables = {}) {
    for (const [name, value] of Object.entries({ HOME: scratchFolder(), ...variables }))
      vi.stubEnv(name, value);
    onTestFinished(() => vi.unstubAllEnvs());
    // ralph reads its environment once.
    vi.resetModules();
    const { confine } = await import('../../../activities/sandbox/confine.ts');
    const { childEnvironment } = await import('../../../workspace/process/environment.ts');
    return (command, { runner = 'check', tool = null } = {}) => {
      const policy = {
        sandbox: { tool, readable: [], writable: [], passEnv: [] },
        keyVariables: [],
        home: dirname(work),
        checkout: dir,
        work,
        gitDir: join(dir, '.git/worktrees/work'),
        scratch: join(dirname(work), '.scratch'),
      };
      const { argv, env } = confine(policy, runner, {
        argv: ['/bin/sh', '-c', command],
        cwd: work,
        stdout: '',
      });
      const { stdout, stderr } = spawnSync(argv[0], argv.slice(1), {
        cwd: work,
        env: childEnvironment(work, env),
        encoding: 'utf8',
      });
      return (stdout + stderr).trim();
    };
  }

  async function copyIncluded() {
    const { copyIncludedFiles, includedFiles } = await import('../../../workspace/git/worktree/included.ts');
    await copyIncludedFiles(git, await includedFiles(git), work);
  }
  return { dir, sh, work, outside, write, user, copyIncluded };
}

const onPath = (...folders) => [...folders, process.env.PATH].join(':');

describe('Python', () => {
  const PACKAGE = {
    'src/calc/__init__.py': 'def main(): print("checkout")\n',
    'src/calc/old.py': '',
    'plugins/extra/__init__.py': 'def main(): print("checkout")\n',
    'tests/show.py': 'import calc; calc.main()\n',
  };

  /** A virtualenv as `pip install -e` leaves it with most build backends. */
  function installed(files = {}) {
    const made = project({ ...PACKAGE, ...files });
    made.sh('python3 -m venv --without-pip .venv');
    const site = made.sh('echo "$PWD"/.venv/lib/python3*/site-packages');
    const bin = join(made.dir, '.venv/bin');
    made.write(join(site, 'calc.pth'), `${made.dir}/src\n`);
    made.write(join(bin, 'calc'), `#!${bin}/python\nimport calc; calc.main()\n`);
    return { ...made, site, bin, active: { PATH: onPath(bin), VIRTUAL_ENV: dirname(bin) } };
  }

  test.each(TOOLS)('an editable install is redirected, with the sandbox %s', async (tool) => {
    const { user, active, bin, work } = installed({ Makefile: 'test:\n\t@PYTHONPATH=tests calc\n' });
    rmSync(join(work, 'src/calc/old.py'));
    const run = await user(active);
    const commands = [
      'python tests/show.py',
      'calc',
      'make test',
      'PYTHONPATH=tests python -m show',
      `${bin}/python tests/show.py`,
      `PYTHONPATH=tests ${bin}/python -m show`,
      `. ${bin}/activate && export PYTHONPATH="tests" && python -m show`,
      'python -c "import subprocess, sys; subprocess.run([sys.executable, \'tests/show.py\'])"',
    ];

    expect(commands.map((command) => run(command, { tool }))).toEqual(commands.map(() => 'worktree'));
    expect(run('python -c "import calc.old"', { tool })).toContain('ModuleNotFoundError');
    expect(
      run('calc', {
        tool,
        runner: { provider: { name: 'command', command: 'agent', passEnv: [] }, readOnly: false },
      }),
    ).toBe('worktree');
  });

  test("a finder's mapping is redirected, and the user's sitecustomize and packages still load", async () => {
    const { user, active, site, dir, outside, write } = installed();
    write(
      join(site, '__editable___extra_finder.py'),
      `import sys, importlib.util
MAPPING = {"extra": "${dir}/plugins/extra"}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
sys.meta_path.append(Finder)\n`,
    );
    write(join(site, 'extra.pth'), 'import __editable___extra_finder\n');
    write(join(outside, 'own/sitecustomize.py'), 'print("customized")\n');
    write(join(dir, 'tools/dependency.py'), 'print("dependency")\n');
    const run = await user({ ...active, PYTHONPATH: `${outside}/own:${dir}/tools` });

    expect(run('python -c "import dependency, extra; extra.main()"')).toBe(
      'customized\ndependency\nworktree',
    );
  });

  test('a copy that `pip install .` made does not hide the worktree', async () => {
    const { user, active, site, dir, sh, write } = installed();
    sh(`rm '${site}/calc.pth'; cp -R src/calc '${site}'`);
    write(
      join(site, 'calc-1.dist-info/direct_url.json'),
      JSON.stringify({ url: `file://${dir}`, dir_info: {} }),
    );

    expect((await user(active))('calc')).toBe('worktree');
  });

  test('a virtualenv that .worktreeinclude copies leads to the worktree', async () => {
    const { user, copyIncluded, work } = installed({ '.worktreeinclude': '.venv\n' });
    await copyIncluded();
    const run = await user();

    expect([run('.venv/bin/python -I tests/show.py'), run('env -i .venv/bin/calc')]).toEqual([
      'worktree',
      'worktree',
    ]);
    expect(run('. .venv/bin/activate; python -c "import sys; print(sys.prefix)"')).toBe(join(work, '.venv'));
  });
});

describe('Node', () => {
  function linked(files = {}) {
    const made = project({
      'lib/package.json': JSON.stringify({
        name: '@me/lib',
        version: '1.0.0',
        bin: { greet: 'cli.js', built: 'dist/cli.js' },
      }),
      'lib/cli.js': '#!/usr/bin/env node\nrequire(".");\n',
      'lib/index.js': 'console.log("checkout");\n',
      'app/package.json': '{}',
      ...files,
    });
    const prefix = join(made.outside, 'prefix');
    made.write(join(made.dir, 'lib/dist/cli.js'), '#!/usr/bin/env node\nconsole.log("stale");\n');
    const env = { PATH: process.env.PATH, HOME: made.outside, npm_config_prefix: prefix };
    const npm = (folder, ...args) =>
      execFileSync('npm', [...args, '--offline', '--no-audit'], {
        cwd: join(made.dir, folder),
        env,
        stdio: 'pipe',
      });
    npm('lib', 'link');
    return { ...made, prefix, npm };
  }

  test('programs and packages from `npm link` are redirected', async () => {
    const { user, prefix, work } = linked();
    const run = await user({ PATH: onPath(`${prefix}/bin`), NODE_PATH: `${prefix}/lib/node_modules` });

    for (const tool of TOOLS)
      expect([run('greet', { tool }), run('node -e "require(\'@me/lib\')"', { tool })]).toEqual([
        'worktree',
        'worktree',
      ]);
    expect(run('built')).toContain('Cannot find module');
    expect(run('echo "console.log(1)" > built.js; mkdir lib/dist; mv built.js lib/dist/cli.js; built')).toBe(
      '1',
    );
    rmSync(join(work, 'lib'), { recursive: true });
    expect(run('greet')).toContain('Cannot find module');
    expect(run('node -e "require(\'@me/lib\')"')).toContain('Cannot find module');
  });

  test('links in a node_modules that .worktreeinclude copies are redirected', async () => {
    const { user, npm, sh, dir, outside, write, copyIncluded } = linked({
      '.worktreeinclude': 'node_modules\n',
    });
    npm('app', 'link', '@me/lib');
    write(join(outside, 'other/index.js'), 'console.log("other");\n');
    sh(
      `cd app/node_modules; ln -s ${dir}/lib absolute; ln -s ../../../${outside.split('/').at(-1)}/other other`,
    );
    await copyIncluded();
    const run = await user();

    expect(
      run('cd app; node_modules/.bin/greet; node -r @me/lib -e ""; node -r absolute -r other -e ""'),
    ).toBe('worktree\nworktree\nworktree\nother');
  });
});

describe('variables and commands', () => {
  const SCRIPTS = {
    'bin/show': '#!/bin/sh\necho checkout\n',
    'bin/old': '#!/bin/sh\necho old\n',
    'name.txt': 'checkout\n',
  };

  test("the project's folders on PATH are replaced, and ignored tools keep working", async () => {
    const { user, dir, work, write } = project(SCRIPTS);
    for (const path of ['tools/first', 'bin/second', 'build/stale', 'node_modules/.bin/removed'])
      write(join(dir, path), `#!/bin/sh\necho ${path}\n`);
    rmSync(join(work, 'bin/old'));
    mkdirSync(join(work, 'node_modules/.bin'), { recursive: true });
    const run = await user({
      PATH: onPath(...['bin', 'tools', 'build', 'node_modules/.bin'].map((path) => join(dir, path))),
    });

    expect(run('show; first; second; for name in old stale removed; do command -v $name; done')).toBe(
      'worktree\ntools/first\nbin/second',
    );
  });

  test('other variables are redirected, even through a link, except to untracked files', async () => {
    const { user, dir, work, outside, sh, write } = project(SCRIPTS);
    write(join(dir, 'tools/key'), '');
    sh(`ln -s ${dir} ${outside}/alias`);
    const run = await user({
      ROOT: dir,
      OPTIONS: `-I${outside}/alias/bin --key=${dir}/tools/key`,
      SIBLING: `${dir}.notes`,
    });

    expect(run('echo "$ROOT|$OPTIONS|$SIBLING"')).toBe(
      `${work}|-I${work}/bin --key=${dir}/tools/key|${dir}.notes`,
    );
    expect(run(`echo "$ROOT" ${dir}`, { runner: 'setup' })).toBe(`${dir} ${dir}`);
  });

  test("a check that names the checkout's path runs in the worktree", async () => {
    const { user, dir } = project(SCRIPTS);
    const run = await user();

    expect(run(`cd ${dir} && cat name.txt "${dir}/name.txt" '${dir}'/name.txt; ${dir}/bin/show`)).toBe(
      Array(4).fill('worktree').join('\n'),
    );
  });
});
