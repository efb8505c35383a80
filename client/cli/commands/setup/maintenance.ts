import { openHome } from '../../../api/context.ts';
import { EXIT } from '../../../api/errors.ts';
import { grouped, plural } from '../../../api/format/index.ts';
import { clean as cleanCheckout } from '../../../api/maintenance/clean.ts';
import { describeService, installService, uninstallService } from '../../../api/maintenance/service.ts';
import { repairAllCheckouts, repairCheckout } from '../../../api/maintenance/watchdog.ts';
import type { Checkout } from '../../../api/types.ts';
import { checkoutOf, type GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson, say } from '../../output/terminal.ts';

export async function watchdog(globals: GlobalOptions, { all = false, dryRun = false }): Promise<number> {
  const repair = (checkout: Checkout) => repairCheckout(checkout, say, { dryRun });
  const findings = all
    ? await repairAllCheckouts(openHome(), say, { dryRun })
    : [...(await repair(checkoutOf(globals))), ...(await repair(checkoutOf(globals).forge))];
  if (globals.json) printJson({ findings });
  else if (findings.length === 0) print('No problems found.');
  else {
    for (const { checkout, problem, remedy, repaired } of findings) {
      print(
        `${repaired ? paint('green', '✓') : paint('yellow', '!')} ${plain(all ? `${checkout}: ${problem}` : problem)}`,
        paint('dim', `  ${repaired ? 'Done' : 'To do'}: ${remedy}`),
      );
    }
  }
  return findings.every(({ repaired }) => repaired) ? EXIT.done : EXIT.needsPerson;
}

const megabytes = (bytes: number): string => `${grouped(Math.ceil(bytes / 1e6))} MB`;

async function cleanOrReset(
  globals: GlobalOptions,
  options: { reset: boolean; dryRun: boolean; caches?: boolean },
): Promise<undefined> {
  const { removed, pruned, keptRefs, caches } = await cleanCheckout(checkoutOf(globals), say, options);
  if (globals.json) return void printJson({ removed, pruned, keptRefs, caches });
  const deleted = options.dryRun ? 'Would delete' : 'Deleted';
  if (removed.length === 0 && !caches?.length) print('There is nothing to delete.');
  print(...removed.map((path) => plain(`${deleted} ${pruned.includes(path) ? 'the logs in ' : ''}${path}`)));
  if (pruned.length > 0 && !options.reset)
    print('The manifests of the evidence stay, for `ralph evidence verify`.');
  if (caches?.length) {
    const total = caches.reduce((sum, { bytes }) => sum + bytes, 0);
    print(
      ...caches.map(({ path, bytes }) => plain(`${deleted} ${path} (${megabytes(bytes)})`)),
      `${options.dryRun ? 'Would free' : 'Freed'} ${megabytes(total)} of caches.`,
    );
  }
  if (keptRefs.length > 0)
    print(
      `Unlanded work stays under ${plural(keptRefs.length, 'ref')}: see \`git for-each-ref refs/ralph/work\`.`,
    );
  return undefined;
}

export const clean = (globals: GlobalOptions, { dryRun = false, caches = false }): Promise<undefined> =>
  cleanOrReset(globals, { reset: false, dryRun, caches });
export const reset = (globals: GlobalOptions, { dryRun = false }): Promise<undefined> =>
  cleanOrReset(globals, { reset: true, dryRun });

export async function install({ json }: GlobalOptions, flags: { print?: boolean }): Promise<undefined> {
  const service = describeService(openHome());
  if (!flags.print) await installService(service);
  if (json) printJson({ file: service.file, text: service.text, installed: !flags.print });
  else if (flags.print) print(service.text.trimEnd());
  else
    print(
      plain(`Installed ${service.file}. ${service.note}`),
      "Keys come from your login shell's profile or the agent's own login.",
    );
  return undefined;
}

export async function uninstall({ json }: GlobalOptions): Promise<undefined> {
  const service = describeService(openHome());
  const removed = await uninstallService(service);
  if (json) printJson({ file: service.file, removed });
  else print(plain(removed ? `Removed ${service.file}.` : 'The service is not installed.'));
  return undefined;
}
