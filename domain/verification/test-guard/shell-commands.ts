/**
 * Matches the words that precede a script in a command: interpreters, wrappers, and numeric arguments such as
 * `timeout`'s.
 */
const INTERPRETER =
  /^(?:(?:ba|z|da)?sh|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|source|\.|npx|run|env|uv|poetry|exec|time|timeout|nice|cross-env|c8|nyc|\d[\d.]*[smh]?)$/;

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
