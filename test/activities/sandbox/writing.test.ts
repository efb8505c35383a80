// A sandboxed process cannot write where the user later runs code, and its tools still work.
import { readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { seatbeltCommand } from '../../../workspace/sandbox/seatbelt.ts';
import { agent, confinedMachine, SANDBOX_TOOL } from '../../support/confined.ts';

const words = (text) => text.trim().split(/\s+/);
/** Appends to each file, and then replaces it as an editor would. */
const plant = (paths) => `cd; for f in ${paths.join(' ')}; do
  mkdir -p $(dirname $f); echo planted >> $f; echo planted > $f.tmp; mv -f $f.tmp $f; done 2>/dev/null`;

describe.skipIf(!SANDBOX_TOOL)('in the sandbox', () => {
  test.each([
    [
      'claude',
      '.claude/.credentials.json .claude/projects/p/s.jsonl',
      '.claude/statusline.sh .claude.json',
      '.claude/settings.json .claude/CLAUDE.md .claude/skills/a/SKILL.md .claude/plugins/a .claude/commands/a.md',
    ],
    [
      'codex',
      '.codex/auth.json .codex/sessions/s .codex/state_5.sqlite',
      '.codex/config.toml',
      '.codex/AGENTS.md .codex/hooks.json .codex/.env .codex/rules/a.rules',
    ],
    [
      'gemini',
      '.gemini/oauth_creds.json .gemini/tmp/s',
      '.gemini/trustedFolders.json',
      '.gemini/settings.json .gemini/extensions/a/b',
    ],
    [
      'copilot',
      '.copilot/config.json .copilot/session-state/s',
      '.copilot/settings.json',
      '.copilot/mcp-config.json .copilot/hooks/a.json',
    ],
    [
      'opencode',
      '.local/share/opencode/auth.json',
      '.local/share/opencode/bin/rg',
      '.config/opencode/opencode.json .config/opencode/plugins/a.js .cache/opencode/a.js',
    ],
  ])(
    '%s saves its login and sessions, and cannot change its settings',
    async (name, state, present, missing) => {
      const { start, write, read } = confinedMachine();
      const all = words(`${state} ${present} ${missing}`);
      write(Object.fromEntries(words(`${state} ${present}`).map((path) => [path, '{}'])));
      const { run } = await start();

      for (const runner of [agent(name), agent('command')]) {
        run(plant(all), runner);
        expect(all.filter((path) => read(path)?.includes('planted'))).toEqual(words(state));
      }
    },
  );

  test('settings that are a link into dotfiles keep both the link and its target', async () => {
    const { start, write, read, home } = confinedMachine();
    write({ 'dotfiles/settings.json': '{}', '.claude/todos/a': '' });
    symlinkSync('../dotfiles/settings.json', join(home, '.claude/settings.json'));
    (await start()).run(plant(['.claude/settings.json']), agent('claude'));

    expect([readlinkSync(join(home, '.claude/settings.json')), read('.claude/settings.json')]).toEqual([
      '../dotfiles/settings.json',
      '{}',
    ]);
  });

  test.each([true, false])("the user's caches of code are unchanged (they exist: %s)", async (exist) => {
    const { start, write, read, home } = confinedMachine();
    const paths =
      words(`.cache/pre-commit/repo1/hook.py .npm/_npx/a/node_modules/.bin/tool .cache/node/corepack/v1/pnpm/9/a
      .cache/pnpm/dlx/a .cache/uv/archive-v0/a .local/share/uv/python/3/bin/python .local/share/uv/tools/a/b
      .cache/pypoetry/virtualenvs/a/b .local/share/virtualenvs/a/b .cache/ms-playwright/chromium-1/chrome
      .gradle/init.d/a.gradle .m2/wrapper/dists/a/b/c .dotnet/tools/a .cargo/registry/src/a/b/build.rs .cargo/bin/a
      go/pkg/mod/a/b.go .local/share/pnpm/.tools/pnpm/9/a .cache/ralph/temporal .cache/zsh/init run/systemd/user/a.service`);
    write({ 'run/pid': '', 'bin/dotnet': '#!/bin/sh\n', 'bin/pnpm': '#!/bin/sh\n' });
    if (exist) write(Object.fromEntries(paths.map((path) => [path, ''])));
    const { run } = await start({
      XDG_RUNTIME_DIR: join(home, 'run'),
      PATH: `${home}/bin:${process.env.PATH}`,
    });
    const throughLinks = ['$PRE_COMMIT_HOME/repo1/hook.py', '$PLAYWRIGHT_BROWSERS_PATH/chromium-1/chrome'];
    for (const runner of ['setup', 'check']) run(plant([...paths, ...throughLinks]), runner);

    expect(paths.filter((path) => read(path))).toEqual([]);
  });

  test("tools find the user's downloads, and their own downloads persist", async () => {
    const { start, write, read, home } = confinedMachine();
    write({ '.cache/ms-playwright/chromium-1/chrome': 'old\n', '.cache/pre-commit/db.db': 'index\n' });
    const added = ['$PLAYWRIGHT_BROWSERS_PATH/chromium-2', '$XDG_CACHE_HOME/new', '$PRE_COMMIT_HOME/db.db'];
    if (process.platform === 'linux') added.push('~/.cache/new');
    const first = await start();
    first.run(added.map((path) => `echo new >> ${path}`).join(';'), 'setup');

    expect(words(first.run(`cat $PLAYWRIGHT_BROWSERS_PATH/chromium-1/chrome ${added.join(' ')}`))).toEqual(
      ['old', 'new', 'new', 'index', 'new', 'new'].slice(0, added.length + 2),
    );
    expect(read('.cache/pre-commit/db.db')).toBe('index\n');
    rmSync(join(home, '.cache/ms-playwright'), { recursive: true });
    expect((await start()).run('ls $PLAYWRIGHT_BROWSERS_PATH')).toBe('chromium-2');
  });

  test('npx installs and runs a tool', async () => {
    const { start, sh, home } = confinedMachine({
      'tool/package.json': JSON.stringify({ name: 'tool', version: '1.0.0', bin: 'cli.js' }),
      'tool/cli.js': '#!/usr/bin/env node\nconsole.log("ran");\n',
    });
    const { run } = await start({ npm_config_offline: 'true', npm_config_update_notifier: 'false' });

    expect(run('tar czf tool.tgz tool; npx --yes --package ./tool.tgz tool')).toBe('ran');
    expect(sh(`ls ${home}/.npm/_npx`)).toBe('');
  });

  test("`writable` gives a tool the user's own cache", async () => {
    const { start, read } = confinedMachine();
    (await start({}, { writable: ['~/.cache/pre-commit'] })).run('echo new > $PRE_COMMIT_HOME/a');

    expect(read('.cache/pre-commit/a')).toBe('new\n');
  });
});

describe('the profile for macOS', () => {
  /** Applies a profile as Seatbelt does: the last clause that matches the operation and the path wins. */
  function allowedBy(rules) {
    const [, , profile, ...definitions] = seatbeltCommand('sandbox-exec', rules, []);
    const paths = Object.fromEntries(definitions.map((word) => word.split('=')));
    const clauses = [
      ...profile.matchAll(/\((allow|deny) (\S+) (?:\(remote unix-socket )?\(subpath \(param "(\w+)"/g),
    ];
    expect(profile.split('(').length).toBe(profile.split(')').length);
    return (operation, path) => {
      const last = clauses.findLast(
        ([, , own, name]) => own === operation && `${path}/`.startsWith(`${paths[name]}/`),
      );
      return last ? last[1] === 'allow' : operation !== 'file-write*';
    };
  }

  test('protects settings that do not exist, hides sockets, and lets a CLI save its login in the Keychain', async () => {
    const { start, write, read, home } = confinedMachine();
    const temporal = 'Library/Application Support/temporalio/temporal.toml';
    const keychain = 'Library/Keychains/login.keychain-db';
    write({
      [temporal]: '',
      [keychain]: '',
      '.docker/run/docker.sock': '',
      '.npmrc': '_authToken=made-up\nfund=false',
    });
    const { rules } = await start();
    const allowed = (runner, operation, paths) => {
      const allows = allowedBy(rules(runner, true).rules);
      return paths.filter((path) => allows(operation, join(home, path)));
    };
    const state = [
      '.copilot/config.json.tmp',
      `${keychain}.sb-1a2b3c4d-AbCdEf`,
      '.ralph/caches/playwright/a',
    ];
    const code = [
      '.copilot/hooks/a.json',
      '.copilot/settings.json',
      'Library/Caches/ms-playwright/a',
      '.cache/a',
    ];

    expect(allowed(agent('copilot'), 'file-write*', [...state, ...code])).toEqual(state);
    expect(read('.copilot/settings.json')).toBeNull();
    expect(allowed('check', 'file-read-data', [temporal, keychain, '.npmrc', 'notes'])).toEqual(['notes']);
    expect(allowed('check', 'network-outbound', ['.docker/run/docker.sock', 'db.sock'])).toEqual(['db.sock']);
    expect([
      allowed('setup', 'file-read-data', [keychain]),
      allowed('setup', 'file-write*', [keychain]),
    ]).toEqual([[keychain], []]);
    expect(read(rules('check', true).variables.npm_config_userconfig)).toBe('\nfund=false');
  });
});
