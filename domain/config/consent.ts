import { UserError } from '../errors.ts';
import type { SensitiveSetting } from './trust.ts';

/** The key of a tracked symlink that leads out of the checkout. Its value is the link's final target. */
export const SYMLINK = 'symlink';

export const SETTINGS_RISK =
  'They can run programs as you, send your keys or code elsewhere, or turn off a protection.';

/** Spells out control and invisible characters, so that a value cannot hide or redraw a part of itself. */
const visible = (text: string): string =>
  text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

/** One line of plain text for each setting. */
export function describeSettings(settings: readonly SensitiveSetting[]): string[] {
  return settings.map(({ file, key, value }) =>
    visible(key === SYMLINK ? `  ${file} is a symlink to ${value}` : `  ${file}: ${key} = ${value}`),
  );
}

/** A command would act on settings of the repository that the user has not accepted. */
export class UntrustedSettingsError extends UserError {
  constructor(readonly settings: readonly SensitiveSetting[]) {
    super(
      ["This repository's settings need your consent:", ...describeSettings(settings)].join('\n'),
      `${SETTINGS_RISK} If you trust them, run \`ralph trust\`.`,
    );
  }
}
