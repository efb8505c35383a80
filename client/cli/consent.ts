import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { UntrustedSettingsError, UserError } from '../api/errors.ts';
import { SETTINGS_RISK } from '../api/format/index.ts';
import type { GlobalOptions } from './options.ts';

const TYPED_AHEAD_MS = 100;

/** Drops the keys that were pressed before the question, so that they cannot answer it unseen. */
async function discardTypedAhead(): Promise<void> {
  process.stdin.setRawMode(true).resume();
  await sleep(TYPED_AHEAD_MS);
  process.stdin.setRawMode(false).pause();
}

async function userAccepts({ message }: UntrustedSettingsError): Promise<boolean> {
  await discardTypedAhead();
  // The values are not masked, because a repository could hide a command by listing it as a secret in `.env`.
  process.stderr.write(`${message}\n${SETTINGS_RISK}\n`);
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<null>((resolve) => lines.on('close', () => resolve(null)));
  lines.on('SIGINT', () => lines.close());
  // Depending on Node's version, closing the interface rejects the question or leaves it unanswered.
  const asked = lines.question('Trust these settings in this checkout? [y/N] ').catch(() => null);
  const answer = await Promise.race([asked, closed]);
  lines.close();
  if (answer === null) process.stderr.write('\n');
  return /^y(?:es)?$/i.test(answer?.trim() ?? '');
}

/**
 * Runs a command. If the repository's settings need consent and a person is at the terminal, asks for it and
 * runs the command again. Commands check for consent before they change anything.
 */
export async function withConsent<Result>(
  globals: GlobalOptions,
  command: () => Promise<Result>,
): Promise<Result> {
  try {
    return await command();
  } catch (error) {
    const canAsk = !globals.json && process.stdin.isTTY && process.stderr.isTTY;
    if (!(error instanceof UntrustedSettingsError && canAsk)) throw error;
    if (!(await userAccepts(error)))
      throw new UserError(
        'The settings were not accepted, so nothing was done.',
        'Remove them from the repository, or accept them later with `ralph trust`.',
      );
    await (await import('../api/trust/index.ts')).acceptSettings(globals.cwd, error.settings);
    return withConsent(globals, command);
  }
}
