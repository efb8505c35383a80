import { expect, test } from 'vitest';
import { loadSettings } from '../../workspace/config/settings.ts';
import { Home } from '../../workspace/store/home.ts';
import { scratchFolder } from '../support/scratch.ts';

function load({ user = '', project = '', env = {}, flags = [] }) {
  const dir = scratchFolder({ 'home/config.toml': user, '.ralph.toml': project });
  return loadSettings(new Home({ RALPH_HOME: `${dir}/home` }), dir, flags, env).settings;
}

test('the home, the project, variables and flags each override the one before', () => {
  const settings = load({
    user: '[defaults]\nprovider = "codex"\nverify = "user"\nsetup = "user"\nmax_attempts = 9\n[providers.codex]\nmodel = "user"\ncommand = "cx"',
    project: '\uFEFF[defaults]\r\nverify = "project"\r\nsetup = "project"\r\n',
    env: {
      RALPH_VERIFY: 'true',
      RALPH_MAX_ATTEMPTS: '5',
      RALPH_MODEL: 'variable',
      RALPH_BYPASS_PERMISSIONS: 'false',
    },
    flags: [{ source: '--max-attempts', path: ['defaults', 'max_attempts'], value: 2 }],
  });

  expect(settings.defaults).toMatchObject({
    model: 'variable',
    provider: 'codex',
    setup: 'project',
    verify: 'true',
    max_attempts: 2,
    bypass_permissions: false,
  });
  expect(settings.providers.codex).toEqual(expect.objectContaining({ command: 'cx' }));
});

test('an agent command chooses its provider, unless one is named as strongly', () => {
  const project = '[defaults]\nprovider = "codex"';

  expect(load({ project, env: { RALPH_AGENT_COMMAND: 'x' } }).defaults.provider).toBe('command');
  expect(
    load({ project, env: { RALPH_AGENT_COMMAND: 'x', RALPH_PROVIDER: 'claude' } }).defaults.provider,
  ).toBe('claude');
});

test('a bad variable is named', () => {
  expect(() => load({ env: { RALPH_IDLE_TIMEOUT: '30' } })).toThrow(
    /RALPH_IDLE_TIMEOUT must be a duration with a unit.*not "30"/,
  );
});
