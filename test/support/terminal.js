import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished, test } from 'vitest';
import { RALPH, until, which } from './sandbox.js';

export const terminalTest = test.skipIf(!process.env.CI && !which('tmux'));

let terminals = 0;

/** Runs ralph in tmux. What it returns waits until the screen shows a pattern, and then presses keys. */
export function inTerminal(sandbox, project, args, env = {}) {
  const socket = join(sandbox.dir, `tmux-${++terminals}`);
  const tmux = (...words) =>
    execFileSync(which('tmux'), ['-S', socket, ...words], {
      cwd: project.dir,
      env: { ...sandbox.env, ...env, NOTES: project.notes, LANG: 'C.UTF-8', SHELL: '/bin/sh' },
      encoding: 'utf8',
    });
  const shell = ['sh', '-c', 'trap : INT; "$@"; echo "status $?"; sleep 60', 'sh'];
  tmux('new-session', '-d', '-x', '120', '-y', '50', ...shell, process.execPath, RALPH, ...args);
  onTestFinished(() => void tmux('kill-server'));
  return async (shown, ...keys) => {
    await until(() => shown.test(tmux('capture-pane', '-p').trimEnd()), String(shown));
    // Keys that arrive together count as pasted.
    for (const key of keys) {
      tmux('send-keys', key);
      await sleep(100);
    }
  };
}
