import type { Command } from 'commander';
import { Checkout, realFolder } from '../../workspace/checkout.ts';
import { Home } from '../../workspace/home.ts';

/** The options that every command takes. */
export interface Common {
  cwd: string;
  json: boolean;
  verbose: boolean;
}

export function commonOptions(command: Command): Common {
  const { workspace, cwd, json, headless, verbose } = command.optsWithGlobals();
  return { cwd: realFolder(workspace ?? cwd ?? '.'), json: !!(json || headless), verbose: !!verbose };
}

export function checkoutOf({ cwd }: Common): Checkout {
  return Checkout.around(new Home(), cwd);
}
