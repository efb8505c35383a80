/** The usual way to give git a message of several lines. The quoted delimiter keeps the shell from expanding it. */
const QUOTED_HEREDOC = /"\$\(cat <<'(\w+)'\n((?:(?!\1)[^\n]*\n)*)\1\n\s*\)"/y;
const WORD_PART = /'([^']*)'|"((?:[^"\\$`]|\\[^\n])*)"|([\p{L}\p{N}_@%+=:,./*?~^-]+)/uy;
const SEPARATOR = /&&|\|\||[;|\n]/y;
const BLANK = /[ \t]+(?:2>&1(?=\s|$))?/y;

/**
 * Splits a command line into its commands, and each of those into words. Returns undefined for a line whose effect
 * its words do not show: one with a variable, a substitution, a redirection, a subshell or a background job.
 */
export function simpleCommands(line: string): string[][] | undefined {
  const commands: string[][] = [];
  let words: string[] = [];
  let inWord = false;
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(line);
    if (match) at = pattern.lastIndex;
    return match;
  };
  while (at < line.length) {
    const heredoc = take(QUOTED_HEREDOC);
    // The old bash that is macOS's /bin/sh ends a substitution at an unmatched bracket, even in a here-document.
    if (heredoc && /[()]/.test(heredoc[2]?.replace(/\([^()'"`\\#\n]*\)/g, '') ?? '')) return undefined;
    const part = heredoc ? heredoc[2] : take(WORD_PART)?.slice(1).join('');
    if (part !== undefined) words.push((inWord ? words.pop() : '') + part);
    else if (take(SEPARATOR)) {
      commands.push(words);
      words = [];
    } else if (!take(BLANK)) return undefined;
    inWord = part !== undefined;
  }
  return [...commands, words].filter(({ length }) => length > 0);
}
