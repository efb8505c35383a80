import { createHmac } from 'node:crypto';
import { packageFile } from '../../workspace/files.ts';
import type { Home } from '../../workspace/store/home.ts';

/** Variables that differ between two terminals of the same user, and have no effect on a run. */
const VOLATILE = [
  // A worker is given RALPH_HOME even if the command that started it had none.
  /^(?:_|RALPH_HOME|PWD|OLDPWD|INIT_CWD|SHLVL|COLUMNS|LINES)$/,
  /^(?:TERM|TERM_\w+|COLORTERM|TMUX|TMUX_PANE|STY|WINDOW|WINDOWID|XDG_SESSION_ID|SSH_(?:TTY|CLIENT|CONNECTION))$/,
  /^(?:ITERM_SESSION_ID|KITTY_WINDOW_ID|WEZTERM_PANE|WT_SESSION|GNOME_TERMINAL_SCREEN|STARSHIP_SESSION_KEY)$/,
];

/**
 * Two commands get the same digest if they would start equivalent workers. The digest is stored on disk, so
 * it is keyed: it cannot be used to test guesses of an API key without the home's signing key.
 */
export function environmentDigest(
  home: Home,
  embedded: boolean,
  env: NodeJS.ProcessEnv = process.env,
): string {
  const variables = Object.keys(env)
    .filter((name) => !VOLATILE.some((pattern) => pattern.test(name)))
    .sort()
    .map((name) => [name, env[name]]);
  return createHmac('sha256', home.signingKey())
    .update(JSON.stringify(['worker environment', process.execPath, packageFile(''), embedded, variables]))
    .digest('hex');
}
