// ralph commits Markdown that an agent wrote. These comments keep that text from failing the project's own checks.

/** These apply to the rest of the file. Prettier has no such comment. */
const SKIP_REST = ['<!-- markdownlint-disable -->', '<!-- dprint-ignore-start -->'];
const START = '<!-- prettier-ignore-start -->';

/** The lines to put directly above a list or a paragraph. */
export const SKIP_NEXT_BLOCK = [...SKIP_REST, '<!-- prettier-ignore -->'];

export function skippedByFormatters(text: string): string {
  return text.includes(START)
    ? text
    : `${SKIP_REST.join('\n')}\n${START}\n\n${text.trim()}\n\n<!-- prettier-ignore-end -->\n`;
}
