import type { Command } from 'commander';
import { withConsent } from './consent.ts';
import { type GlobalOptions, globalOptions } from './options.ts';

// biome-ignore lint/suspicious/noExplicitAny: each command declares its own arguments
type CommandHandler = (globals: GlobalOptions, ...args: any[]) => Promise<number | undefined>;

/**
 * Makes a commander action that loads a command's code only when the command runs. This keeps `ralph status`
 * quick.
 */
export function handledBy(load: () => Promise<CommandHandler>): (this: Command) => Promise<void> {
  return async function () {
    const [handler, { resolveRunTarget }] = await Promise.all([load(), import('./run-target.ts')]);
    const globals = await resolveRunTarget(this, globalOptions(this));
    process.exitCode = await withConsent(globals, () => handler(globals, ...this.processedArgs, this.opts()));
  };
}
