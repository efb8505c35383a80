const CLOSING =
  /\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\b[:\s]*)(?=(?:[\w.-]+\/[\w.-]+)?#\d|GH-\d|https?:\/\/\S+\/(?:issues|pull)\/\d)/gi;

/** Rewords "Fixes #7" as "Fixes issue #7", which still links to the issue but does not make GitHub close it. */
export const withoutClosingKeywords = (text: string): string =>
  text.replace(CLOSING, (keyword) => `${keyword.trimEnd()} issue `);
