import type { Documents } from './format.ts';

export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

/** Applies edits that do not overlap. */
export function applyEdits(text: string, edits: readonly TextEdit[]): string {
  let done = 0;
  const pieces = edits
    .toSorted((a, b) => a.start - b.start)
    .map((edit) => {
      const piece = text.slice(done, edit.start) + edit.text;
      done = edit.end;
      return piece;
    });
  return pieces.join('') + text.slice(done);
}

export function editPlan(documents: Documents, edits: readonly TextEdit[]): Documents {
  return { ...documents, plan: applyEdits(documents.plan, edits) };
}

/** Returns a function that maps an offset in the text to its line number, counted from 1. */
export function lineFinder(text: string): (offset: number) => number {
  const starts = [0, ...[...text.matchAll(/\r\n?|\n/g)].map((match) => match.index + match[0].length)];
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  };
}

export function lineEnding(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** Appends lines, using the line ending that the text already uses. */
export function appendLines(text: string, lines: readonly string[]): string {
  const eol = lineEnding(text);
  const separator = /(?:^\uFEFF?|[\r\n])$/.test(text) ? '' : eol;
  return lines.length === 0 ? text : text + separator + lines.join(eol) + eol;
}
