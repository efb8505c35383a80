import { groupBy } from '../../../../domain/collections.ts';
import type { Checkbox } from '../syntax/checkboxes.ts';
import { beginsWithWork } from '../syntax/section-kinds.ts';

/** Matches a label such as `S1` and its punctuation. `P1`, `V1`, `Q1` and `H1` usually mean something else. */
export const SERIES_LABEL =
  /^[*_~]*\[?(?![PVQH]\d)(([A-Z]{1,3})(\d{1,3}))([\].):*_]*\s+(?:[—–:-]\s+)?)(?=\S)/;

/**
 * Finds the checkboxes that are numbered in a series, such as `S1` and `S2`, and returns their labels. "S3
 * upload" is in no series, and neither are "L1 cache" and "L2 cache".
 */
export function seriesLabels(boxes: readonly Checkbox[]): Map<Checkbox, string> {
  const labelled = boxes.flatMap((box) => {
    const [whole, label = '', prefix = '', digits, gap = ''] = SERIES_LABEL.exec(box.text) ?? [];
    const rest = box.text.slice(whole?.length);
    const standsApart = gap.trim() !== '' || !/^\p{Ll}/u.test(rest) || beginsWithWork(rest);
    return whole && standsApart ? { box, label, prefix, number: Number(digits) } : [];
  });
  const series = [...groupBy(labelled, ({ prefix }) => prefix).values()].filter((members) => {
    const numbers = new Set(members.map(({ number }) => number));
    return numbers.size === members.length && members.some(({ number }) => numbers.has(number + 1));
  });
  return new Map(series.flat().map(({ box, label }) => [box, label]));
}
