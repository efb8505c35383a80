import { expect, test } from 'vitest';
import { environmentDigest } from '../../worker/supervisor/environment.ts';
import { Home } from '../../workspace/store/home.ts';
import { scratchFolder } from '../support/scratch.ts';

const newHome = () => new Home({ RALPH_HOME: scratchFolder() });
const SHELL = { PATH: '/bin', API_KEY: 'one', PWD: '/a', SHLVL: '1', TERM: 'xterm' };

test('another terminal of the same user has the same digest', () => {
  const home = newHome();
  const other = { TMUX_PANE: '%2', API_KEY: 'one', PATH: '/bin', PWD: '/b', SHLVL: '2', TERM: 'screen' };
  expect(environmentDigest(home, true, other)).toBe(environmentDigest(home, true, SHELL));
});

test('another key, PATH, variable, server or home changes the digest', () => {
  const home = newHome();
  const digests = [
    ...[{}, { API_KEY: 'two' }, { PATH: '/usr/bin' }, { TERMINAL_TOKEN: 'x' }].map((change) =>
      environmentDigest(home, true, { ...SHELL, ...change }),
    ),
    environmentDigest(home, false, SHELL),
    environmentDigest(newHome(), true, SHELL),
  ];
  expect(new Set(digests).size).toBe(digests.length);
});
