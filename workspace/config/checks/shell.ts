// Reads shell commands well enough to tell which programs they run. Nothing here is used to run a command.

/** One program and its arguments. */
export interface SimpleCommand {
  /** The command as it was written. */
  text: string;
  /** The program and its arguments, without quotes, variable assignments, redirections and launchers. */
  words: string[];
}

const WORD = /(?:\$\{\{.*?\}\}|\$\{[^}]*\}|\d?>&\d|&>|\\.|'[^']*'|"(?:[^"\\]|\\.)*"|[^\s;&|()`'"\\])+/;
const TOKEN = new RegExp(`#.*|${WORD.source}|[;&|()\`\\n]`, 'g');
const SEPARATOR = /^[#;&|()`\n]/;
const KEYWORD = /^(?:\w+=.*|if|then|elif|else|fi|do|done|while|until|[!{}$])$/s;

/** Programs that only start the command that follows them. */
const LAUNCHER =
  /^(?:npx|pnpx|bunx|uvx|cross-env|env|time|exec|shell|xargs|xvfb-run|php|c8|nyc|(?:npm|pnpm|yarn|bundle|composer) exec|(?:uv|poetry|pdm|pipenv|pipx|coverage) run|python[\d.]* -m)(?= )/;
const LAUNCHER_OPTION_WITH_VALUE =
  /^(?:-[dp]|--package|--python|--with|--group|--only-group|--extra|--source)$/;
const COVERAGE_OPTION_WITH_VALUE =
  /^(?:-[ceinortx]|--(?:exclude|include|extension|require|reporter|reports?-dir|temp-dir(?:ectory)?|config|nycrc-path|src|lines|branches|functions|statements))$/;

/** The scripts that download Maven or Gradle, and then pass their arguments to it. */
const WRAPPER = /^[./]*(mvn|gradle)w$/;

function withoutLaunchers(words: readonly string[]): string[] {
  const [first, ...rest] = words;
  if (first === undefined) return [];
  if (KEYWORD.test(first)) return withoutLaunchers(rest);
  if (/^(?:ba)?sh$/.test(first) && WRAPPER.test(rest[0] ?? '')) return withoutLaunchers(rest);
  const program =
    WRAPPER.exec(first)?.[1] ??
    first.replace(/^(?:.*\/)?(?:node_modules\/\.bin|\.?venv\/bin|vendor\/bin)\/|^\$\{\w+\}\/?(?=\w)/, '');
  const launcher = LAUNCHER.exec([program, ...rest].join(' '))?.[0];
  if (!launcher) return [program, ...rest];
  const launched = words.slice(launcher.split(' ').length);
  const withValue = /^(?:c8|nyc)$/.test(launcher) ? COVERAGE_OPTION_WITH_VALUE : LAUNCHER_OPTION_WITH_VALUE;
  while (launched[0]?.startsWith('-')) launched.splice(0, withValue.test(launched[0]) ? 2 : 1);
  return withoutLaunchers(launched);
}

const unquoted = (word: string): string => word.replace(/'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/g, '$1$2$3');

/** Splits a script at newlines, `;`, `&&`, pipes and parentheses. */
export function simpleCommands(script: string): SimpleCommand[] {
  const groups: string[][] = [[]];
  for (const token of script.replace(/\\\r?\n/g, ' ').match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups
    .filter((tokens) => tokens.length > 0)
    .flatMap((tokens) => {
      const redirection = tokens.findIndex((token) => /^[\d&]?[<>]/.test(token));
      const words = withoutLaunchers((redirection < 0 ? tokens : tokens.slice(0, redirection)).map(unquoted));
      const substituted = tokens.flatMap((token) => /"\$\((.*)\)"/s.exec(token)?.[1] ?? []);
      return [...substituted.flatMap(simpleCommands), { text: tokens.join(' '), words }];
    });
}
