// Compares the settings that a run started with to those that are in force now.
import { isRecord } from '../collections.ts';
import { oneLine } from '../text.ts';

/** Each setting's value as JSON, by its dotted name. */
export type FlatSettings = Record<string, string>;

export function flatten(table: object, prefix = ''): FlatSettings {
  return Object.fromEntries(
    Object.entries(table).flatMap(([name, value]) => {
      if (value === undefined) return [];
      return isRecord(value)
        ? Object.entries(flatten(value, `${prefix}${name}.`))
        : [[prefix + name, JSON.stringify(value)]];
    }),
  );
}

/** These can hold a secret, or are the digest of a file, so their values are not shown. */
const NOT_SHOWN = /webhook$|^the /;

export function describeChanges(before: FlatSettings, now: FlatSettings): string[] {
  const show = (value: string | undefined): string => (value === undefined ? 'unset' : oneLine(value, 120));
  return Object.keys({ ...before, ...now }).flatMap((name) => {
    if (before[name] === now[name]) return [];
    const label = name.replace(/^defaults\./, '');
    return NOT_SHOWN.test(name)
      ? `${label} has changed`
      : `${label} is now ${show(now[name])} (was ${show(before[name])})`;
  });
}
