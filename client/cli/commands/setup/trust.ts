import { describeSettings } from '../../../api/format/index.ts';
import { revokeTrust, trustSettings, untrustedSettings } from '../../../api/trust/index.ts';
import type { SensitiveSetting } from '../../../api/types.ts';
import type { GlobalOptions } from '../../options.ts';
import { print, printJson } from '../../output/terminal.ts';

/** Tells the user about settings that a command has left out, because they need consent. */
export function untrustedLines(settings: readonly SensitiveSetting[]): string[] {
  if (settings.length === 0) return [];
  return [
    'These settings are not used until you accept them with `ralph trust`:',
    ...describeSettings(settings),
  ];
}

export async function trust(
  { cwd, json }: GlobalOptions,
  { dryRun, revoke }: { dryRun?: boolean; revoke?: boolean },
): Promise<undefined> {
  if (revoke) {
    revokeTrust(cwd);
    if (json) printJson({ revoked: true });
    else
      print(
        "Withdrew your consent to this repository's settings. An open run keeps its settings until `ralph stop`.",
      );
    return undefined;
  }
  const settings = await (dryRun ? untrustedSettings : trustSettings)(cwd);
  if (json) printJson({ [dryRun ? 'untrusted' : 'accepted']: settings });
  else if (settings.length === 0) print("Nothing in this repository's settings needs your consent.");
  // Like the question on a terminal, this list is not masked, so that the user sees all that they would accept.
  else if (dryRun)
    process.stdout.write(`\`ralph trust\` would accept:\n${describeSettings(settings).join('\n')}\n`);
  else
    print(
      'Accepted for this checkout:',
      ...describeSettings(settings),
      'ralph asks again if they change. `ralph trust --revoke` withdraws your consent.',
    );
  return undefined;
}
