import { once } from 'node:events';
import { join, relative, resolve } from 'node:path';
import { writeFileSync as writeAtomically } from 'atomically';
import type { ActionContext } from '../../api/actions.ts';
import { checkoutOf, type GlobalOptions } from '../options.ts';
import { plain, print, printJson, say } from '../output/terminal.ts';

const contextOf = (globals: GlobalOptions): ActionContext => ({
  checkout: checkoutOf(globals),
  cwd: globals.cwd,
  say,
});

export async function ui(
  globals: GlobalOptions,
  { open, port = 0, plan }: { open: boolean; port?: number; plan?: string },
): Promise<undefined> {
  const { serveDashboard } = await import('../../dashboard/server/server.ts');
  const { url, ticketUrl } = await serveDashboard({ ...contextOf(globals), plan }, port);
  if (globals.json) printJson({ url });
  else print(`The dashboard is at ${url}`, 'Ctrl-C stops the dashboard. Any run continues.');
  // Ignore a failure to open a browser, because the address has already been printed.
  if (open)
    await (await import('open')).default(ticketUrl()).then(
      (child) => child.on('error', () => {}),
      () => {},
    );
  // The extension starts this command with an IPC channel, and may exit without sending a signal.
  await Promise.race(['SIGINT', 'disconnect'].map((event) => once(process, event)));
  return undefined;
}

export async function report(
  globals: GlobalOptions,
  file: string | undefined,
  flags: { format?: 'md' | 'html' },
): Promise<undefined> {
  const format = flags.format ?? (/\.html?$/i.test(file ?? '') ? 'html' : 'md');
  const { contents, folder } = await (await import('../../api/status/report/render.ts')).renderReport(
    checkoutOf(globals),
    globals.cwd,
    globals.run,
    format,
  );
  if (file === '-') return void (globals.json ? printJson({ report: contents }) : print(contents.trimEnd()));
  const path = file ? resolve(globals.originalCwd ?? globals.cwd, file) : join(folder, `report.${format}`);
  writeAtomically(path, contents);
  if (globals.json) printJson({ path });
  else print(plain(`Wrote ${file ?? (globals.originalCwd ? path : relative(globals.cwd, path))}.`));
  return undefined;
}

export async function mcp(globals: GlobalOptions, version: string): Promise<undefined> {
  await (await import('../../mcp/index.ts')).serveMcp(
    () => contextOf(globals),
    version,
    globals.remote === false,
  );
  return undefined;
}
