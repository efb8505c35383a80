import type { Command } from 'commander';
import { type GlobalOptions, globalOptions } from './options.ts';

// biome-ignore lint/suspicious/noExplicitAny: commander hands over whatever the command declares
type CommandHandler = (globals: GlobalOptions, ...args: any[]) => Promise<number | undefined>;

/** A command's code is loaded only when it runs, which is what keeps `ralph status` quick. */
export function handledBy(load: () => Promise<CommandHandler>): (this: Command) => Promise<void> {
  return async function () {
    const [handler, { resolveRunTarget }] = await Promise.all([load(), import('./run-target.ts')]);
    process.exitCode = await handler(
      await resolveRunTarget(this, globalOptions(this)),
      ...this.processedArgs,
      this.opts(),
    );
  };
}
