import { type Heading, headingPath, stripDecoration } from '../syntax/outline.ts';
import { type PhaseName, readPhaseName } from './names.ts';

/** Matches "P0" and "Session 2", but not the id "P0-1", the name "P2P" or the date in "Session 3/14". */
const NUMBERED = /^(?:[\d.]+\)? +)?(p|session[ #-]{0,2})(\d{1,3})(?![a-z\d]|[./-]\d)/i;

/**
 * Finds the series of headings such as "P0" and "Session 1". They order their tasks as phases do. They are not
 * phases in other respects, because the same headings also stand above wish lists and logs.
 */
export function headingsInSeries(headings: readonly Heading[]): Map<Heading, PhaseName> {
  const named = new Map(
    headings.flatMap((heading): [Heading, PhaseName][] => {
      const [, word, digits] = NUMBERED.exec(stripDecoration(heading.text)) ?? [];
      const number = String(Number(digits));
      return word ? [[heading, { word: word.replace(/\W+$/, '').toLowerCase(), number }]] : [];
    }),
  );
  const numbers = (word: string): Set<string> =>
    new Set([...named.values()].flatMap((name) => (name.word === word ? name.number : [])));
  // Next to phases, "P0" is a priority, and must not wait for the phases above it.
  const besidePhases = headings.some(
    (heading) =>
      heading.level > 1 && readPhaseName(heading.text) && !headingPath(heading).some((one) => named.has(one)),
  );
  const words = (besidePhases ? ['session'] : ['session', 'p']).filter((word) => numbers(word).size > 1);
  return new Map([...named].filter(([, { word }]) => words.includes(word)));
}
