/**
 * Matches the words that precede a script in a command: interpreters, wrappers, and numeric arguments such as
 * `timeout`'s.
 */
const INTERPRETER =
  /^(?:(?:ba|z|da)?sh|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|source|\.|npx|run|env|uv|poetry|exec|time|timeout|nice|cross-env|c8|nyc|\d[\d.]*[smh]?)$/;

export const simpleCommands = (command: string): string[] =>
  command.split(/&&|\|\||;|\n/).filter((part) => part.trim());

/** Lists the files that a shell command executes, excluding files that are only arguments. */
export function scriptsIn(command: string): string[] {
  return command.split(/&&|[;|&\n()]/).flatMap((simple) => {
    const words = simple
      .trim()
      .replace(/^[@+!-]+\s*|["']/g, '')
      .split(/\s+/);
    const program = words.find((word) => !INTERPRETER.test(word) && !/^-|^\w+=/.test(word));
    return program && /[./]/.test(program) ? program.replace(/^\.\//, '') : [];
  });
}

/** The words of a command that may be paths. */
export function pathsIn(command: string): string[] {
  return (command.match(/[\p{L}\p{N}_@./-]+/gu) ?? []).map((word) => word.replace(/^\.\//, ''));
}

/**
 * Whether a command only inspects files and runs no code, such as a `grep` that confirms that a test was
 * added.
 */
export function onlyReads(simple: string): boolean {
  return /^\s*(?:! )?(?:grep|test|\[|cd) /.test(simple);
}
