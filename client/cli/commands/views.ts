import { once } from 'node:events';
import { join, relative, resolve } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import type { ActionContext } from '../../api/actions.ts';
import { type Common, checkoutOf } from '../options.ts';
import { plain, print, printJson, say } from '../output/terminal.ts';

const siteOf = (common: Common): ActionContext => ({ checkout: checkoutOf(common), cwd: common.cwd, say });

export async function ui(
  common: Common,
  { open, port = 0, plan }: { open: boolean; port?: number; plan?: string },
): Promise<undefined> {
  const { serveDashboard } = await import('../../dashboard/server/server.ts');
  const { url, ticketUrl } = await serveDashboard({ ...siteOf(common), plan }, port);
  if (common.json) printJson({ url });
  else print(`The dashboard is at ${url}`, 'Ctrl-C ends it, and leaves any run going.');
  // The address has been printed, so a machine with no browser needs no word.
  if (open)
    await (await import('open')).default(ticketUrl()).then(
      (child) => child.on('error', () => {}),
      () => {},
    );
  // An editor that has started it with a channel may go away without a signal.
  await Promise.race(['SIGINT', 'disconnect'].map((event) => once(process, event)));
  return undefined;
}

export async function report(
  common: Common,
  file: string | undefined,
  flags: { format?: 'md' | 'html'; run?: string },
): Promise<undefined> {
  const format = flags.format ?? (/\.html?$/i.test(file ?? '') ? 'html' : 'md');
  const { contents, folder } = await (await import('../../api/status/report.ts')).reportOn(
    checkoutOf(common),
    common.cwd,
    flags.run,
    format,
  );
  if (file === '-') return void (common.json ? printJson({ report: contents }) : print(contents.trimEnd()));
  const path = file ? resolve(common.givenIn ?? common.cwd, file) : join(folder, `report.${format}`);
  writeAtomically(path, contents);
  if (common.json) printJson({ path });
  else print(plain(`Wrote ${file ?? (common.givenIn ? path : relative(common.cwd, path))}.`));
  return undefined;
}

export async function mcp(common: Common, version: string): Promise<undefined> {
  await (await import('../../mcp/index.ts')).serveMcp(() => siteOf(common), version);
  return undefined;
}
