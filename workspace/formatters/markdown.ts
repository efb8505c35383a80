// ralph commits Markdown that an agent wrote. These comments keep that text from failing the project's own checks.

/** Applies to the rest of the file. */
const NO_LINT = '<!-- markdownlint-disable -->';
const START = '<!-- prettier-ignore-start -->';

/** The lines to put directly above a list or a paragraph. */
export const SKIP_NEXT_BLOCK = [NO_LINT, '<!-- prettier-ignore -->'];

export function skippedByFormatters(text: string): string {
  return text.includes(START)
    ? text
    : `${NO_LINT}\n${START}\n\n${text.trim()}\n\n<!-- prettier-ignore-end -->\n`;
}
