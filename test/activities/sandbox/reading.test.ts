// What a sandboxed process can read. Every secret here is made up, and every socket is the test's own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { agent, confinedMachine, SANDBOX_TOOL } from '../../support/confined.ts';
import { scratchFolder } from '../../support/scratch.ts';

/** Files that each hold their own name, so that `cat` lists those that it can read. */
const named = (paths, folder = '') =>
  Object.fromEntries(paths.map((path) => [join(folder, path), `${path}\n`]));
const cat = (paths, folder = '~') => `cd ${folder}; cat ${paths.join(' ')} 2>/dev/null`;

describe.skipIf(!SANDBOX_TOOL)('in the sandbox', () => {
  const FOR_DEPENDENCIES = [
    '.ssh/id',
    '.git-credentials',
    '.netrc',
    '.cargo/credentials.toml',
    'dotfiles/key',
  ];
  const OTHERS =
    `.aws/credentials .config/gcloud/credentials.db .azure/msal_token_cache.json .kube/config moved/a moved/b
    .docker/config.json .vault-token .gnupg/key .pypirc .password-store/a.gpg .local/share/keyrings/login.keyring
    .mozilla/firefox/logins.json .config/google-chrome-beta/Cookies .zsh_history dotfiles/oci/key .claude.json
    .codex/auth.json`.split(/\s+/);
  const ALL = ['notes.txt', ...FOR_DEPENDENCIES, ...OTHERS];

  function withLogins() {
    const machine = confinedMachine();
    const { home, write } = machine;
    write(named(ALL));
    symlinkSync('dotfiles/oci', join(home, '.oci'));
    symlinkSync('../dotfiles/key', join(home, '.ssh/linked'));
    symlinkSync('/dev/null', join(home, '.bash_history'));
    return { ...machine, variables: { KUBECONFIG: `${home}/moved/a:${home}/moved/b`, GNUPGHOME: home } };
  }

  test('each role reads only its own logins', async () => {
    const { start, variables } = withLogins();
    const { run } = await start(variables);
    const seen = (runner) => run(cat(ALL), runner).split('\n');

    expect(seen('check')).toEqual(['notes.txt']);
    expect(seen('setup')).toEqual(['notes.txt', ...FOR_DEPENDENCIES]);
    expect(seen(agent('claude'))).toEqual(['notes.txt', '.claude.json']);
    expect(seen(agent('opencode', { model: 'google-vertex/m' }))).toEqual([
      'notes.txt',
      '.config/gcloud/credentials.db',
    ]);
  });

  test('`readable` opens a folder, or one file in it, and never the signing key', async () => {
    const { start, variables, write } = withLogins();
    write(named(['.ssh/known_hosts', '.ralph/signing.key']));
    const some = await start(variables, { readable: ['~/.aws', '~/.ssh/known_hosts', '~/.docker'] });

    expect(some.run(`${cat([...ALL, '.ssh/known_hosts'])}; touch .aws/new 2>/dev/null && echo wrote`)).toBe(
      'notes.txt\n.aws/credentials\n.docker/config.json\n.ssh/known_hosts',
    );
    const all = await start(variables, { readable: ['~'] });
    expect(all.run(cat([...ALL, '.ralph/signing.key'])).split('\n')).toEqual(ALL);
  });

  test("claude gets AWS's files and variables only when it uses Bedrock", async () => {
    const { start, write, read } = confinedMachine();
    write({ '.aws/config': 'config\n', '.aws/sso/cache/token': '' });
    const { run } = await start({
      AWS_SECRET_ACCESS_KEY: 'made-up',
      AWS_ACCESS_KEY_ID: 'test',
      VAULT_TOKEN: 'made-up',
    });
    const look =
      'echo "$AWS_SECRET_ACCESS_KEY,$AWS_ACCESS_KEY_ID,$VAULT_TOKEN"; cat ~/.aws/config 2>/dev/null';

    expect(run(look, agent('claude'))).toBe(',test,');
    write({ '.claude/settings.json': '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}' });
    expect(run(`${look}; echo new > ~/.aws/sso/cache/token`, agent('claude'))).toBe('made-up,test,\nconfig');
    expect([read('.aws/sso/cache/token'), run(look), run(look, agent('codex'))]).toEqual([
      'new\n',
      ',test,',
      ',test,',
    ]);
  });

  test("npm keeps the user's registry, and only set-up has its token", async () => {
    const { start, write } = confinedMachine();
    write({ '.npmrc': 'registry=http://127.0.0.1:1/\n//127.0.0.1:1/:_authToken=made-up\n' });
    const { run } = await start();
    const look = 'npm config get registry; grep -s made-up ~/.npmrc';

    expect(run(look)).toBe('http://127.0.0.1:1/');
    expect(run('grep -c made-up ~/.npmrc', 'setup')).toBe('1');
  });

  test("a commit needs no signing key, although the user's settings ask for one", async () => {
    const { start, write } = confinedMachine();
    write({ '.gitconfig': '[user]\nname = A\nemail = a@example.invalid\n[commit]\ngpgsign = true\n' });
    const { run } = await start();

    expect(run('git init -q new; cd new; git commit -q --allow-empty -m mine; git log --format=%s')).toBe(
      'mine',
    );
  });

  test.each([1, 150])("the checkout's ignored files are hidden, with %i more in a folder", async (count) => {
    const { start, write, checkout, home } = confinedMachine({
      '.gitignore': '.env*\n*.pem\nprivate\nnode_modules\nmyenv\ntools\ndata\n',
      '.worktreeinclude': '.env.shared\n',
      'app/code.js': 'tracked\n',
    });
    const visible = ['.env.shared', 'app/node_modules/a/index.js', 'myenv/pyvenv.cfg', 'tools/bin/lint'];
    const many = Array.from({ length: count }, (_, index) => `app/${index}.pem`);
    const all = [...visible, '.env', 'private/a/b', 'app/.env.local', ...many];
    write({ ...named(all, checkout), ...named(['elsewhere/env', 'elsewhere/rows']) });
    symlinkSync(join(home, 'elsewhere/env'), join(checkout, '.env.linked'));
    symlinkSync(join(home, 'elsewhere'), join(checkout, 'data'));
    const { run } = await start({ PATH: `${checkout}/tools/bin:${process.env.PATH}` });
    // A check's command is redirected to the worktree, so the path is passed in a file.
    write({ where: checkout });
    const look = cat([...all, '.env.linked', 'data/rows'], '"$(cat ~/where)"');

    expect(run(look).split('\n')).toEqual([...visible, 'elsewhere/rows']);
    expect(run(cat(['.env'], checkout), 'setup')).toBe('.env');
    expect(run('cat .env', 'check', { work: checkout, gitDir: null })).toBe('.env');
  });

  test('a git hook that the checkout ignores still runs', async () => {
    const { start, write, checkout } = confinedMachine({ '.gitignore': 'hooks\n*.local.sh\n' });
    write({
      [`${checkout}/hooks/README`]: '',
      [`${checkout}/lint.local.sh`]: '#!/bin/sh\necho linted; exit 1\n',
    });
    symlinkSync('../lint.local.sh', join(checkout, 'hooks/pre-commit'));
    const { run } = await start({ GIT_AUTHOR_NAME: 'A', EMAIL: 'a@example.invalid' });
    run('git init -q new');

    expect(run(['git', '-C', 'new', '-c', `core.hooksPath=${checkout}/hooks`, 'commit', '-m', 'a'])).toBe(
      'linted',
    );
  });

  test('sockets are unreachable, unless the role needs them or `readable` names them', async () => {
    const { start, write } = confinedMachine();
    const [folder, runtime] = [scratchFolder(), scratchFolder()];
    const sockets = {
      docker: join(folder, 'd'),
      ssh: join(folder, 's'),
      bus: join(runtime, 'bus'),
      gpg: join(runtime, 'gnupg/S'),
      database: join(runtime, 'db/s'),
    };
    for (const path of Object.values(sockets)) {
      mkdirSync(dirname(path), { recursive: true });
      const server = createServer().listen(path);
      onTestFinished(() => void server.close());
      await once(server, 'listening');
    }
    write({
      'connect.js': `for (const [name, path] of Object.entries(${JSON.stringify(sockets)}))
        require('net').connect(path, function () { console.log(name); this.destroy(); }).on('error', () => {});`,
    });
    const variables = {
      DOCKER_HOST: `unix://${sockets.docker}`,
      SSH_AUTH_SOCK: sockets.ssh,
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${sockets.bus},guid=1`,
      XDG_RUNTIME_DIR: runtime,
      PGHOST: dirname(sockets.database),
    };
    const reached = ({ run }, runner) => run('node ~/connect.js', runner).split('\n').sort();
    const usual = await start(variables);

    expect(reached(usual, 'check')).toEqual(['database']);
    expect(reached(usual, 'setup')).toEqual(['bus', 'database', 'ssh']);
    expect(reached(usual, agent('copilot'))).toEqual(['bus', 'database']);
    expect(reached(await start(variables, { readable: [sockets.docker, sockets.gpg] }), 'check')).toEqual([
      'database',
      'docker',
      'gpg',
    ]);
  });

  test.runIf(process.platform === 'linux')(
    '/proc does not lead to the variables or files of another process',
    async () => {
      const { start, write, home } = confinedMachine();
      write({ '.ssh/id': 'made-up' });
      const other = spawn('sleep', ['60'], { env: { PATH: process.env.PATH, KEY: 'made-up' } });
      onTestFinished(() => void other.kill());
      const { run } = await start();

      expect(run(`cat /proc/${other.pid}/environ /proc/${other.pid}/root${home}/.ssh/id`)).toMatch(
        /^.*Permission denied\n.*Permission denied$/,
      );
    },
  );

  test('a failure names the setting that helps, and an ordinary failure names none', async () => {
    const { start, write, checkout } = confinedMachine({ '.gitignore': '.env\n' });
    write({ '.aws/credentials': '', '.kube/config': '', [join(checkout, '.env')]: '' });
    const { explain } = await start({ VAULT_TOKEN: 'made-up' });

    expect(explain('test -f ~/.aws/credentials')).toBe(
      'the sandbox hides ~/.aws (to allow access, add the path to `readable` under [sandbox])',
    );
    expect(explain('cat "$HOME"/.kube/config', 'setup')).toContain('hides ~/.kube');
    expect(explain(`cat ${checkout}/.env`)).toContain(`hides ${checkout}/.env`);
    expect(explain('echo Cannot connect to the Docker daemon')).toContain('`readable`');
    expect(explain('test -n "$VAULT_TOKEN"')).toBe(
      'ralph withholds VAULT_TOKEN (see `pass_env` under [sandbox])',
    );
    expect(explain('cat ~/.awsome; echo expected 401 to be 200')).toBeUndefined();
  });
});
