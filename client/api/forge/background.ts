import { existsSync } from 'node:fs';
import { plural } from '../../../domain/text.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';

/** What goes on in the background apart from the checkout's own run, with the commands for it. Null if nothing does. */
export async function describeBackgroundWork(checkout: Checkout): Promise<string | null> {
  // `ralph status` must stay quick, so it loads no more code in a checkout that has followed nothing.
  if (checkout.scope || !existsSync(checkout.forge.privatePath())) return null;
  const open = new (await import('../../../workspace/store/forge-records.ts')).ForgeRecords(checkout).open();
  if (open.some(({ state }) => 'items' in state))
    return 'A backlog is running here. See `ralph backlog status`, or end it with `ralph backlog stop`.';
  if (open.length === 0) return null;
  return `ralph follows ${plural(open.length, 'pull request')} here. See \`ralph pipeline list\`, or end that with \`ralph pipeline follow NUMBER --stop\`.`;
}
