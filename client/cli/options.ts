import type { Command } from 'commander';
import { openCheckout, resolveFolder } from '../api/context.ts';
import type { Checkout } from '../api/types.ts';

/** The options that every command takes. */
export interface GlobalOptions {
  cwd: string;
  json: boolean;
  verbose: boolean;
  /**
   * The folder in which the user ran the command. Set only when `cwd` has been redirected to the local copy
   * of a team's run.
   */
  originalCwd?: string;
  /** The name of a named run or, for `ralph report`, the id of an earlier run. */
  run?: string;
  /** The team's run that the flags select. False for --no-remote, and undefined if no such flag was given. */
  remote?: { url?: string; branch?: string } | false;
  /** The run ends with this command and is not in the user's home, so the output advises no other command for it. */
  isDemo?: boolean;
}

export function globalOptions(command: Command): GlobalOptions {
  const { workspace, cwd, json, headless, verbose, repo, remoteBranch, remote, run } =
    command.optsWithGlobals();
  const named = repo !== undefined || remoteBranch !== undefined;
  return {
    cwd: resolveFolder(workspace ?? cwd ?? '.'),
    json: !!(json || headless),
    verbose: !!verbose,
    run,
    remote: remote || named ? { url: repo, branch: remoteBranch } : remote,
  };
}

export function checkoutOf({ cwd }: GlobalOptions): Checkout {
  return openCheckout(cwd);
}
