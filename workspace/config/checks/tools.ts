// What ralph knows about the programs that checks run.
import type { CheckKind } from '../../../domain/verification/checks/project-check.ts';
import type { SimpleCommand } from './shell.ts';

const TOOLS: Record<CheckKind, RegExp> = {
  format:
    /^(?:prettier|oxfmt|dprint|biome format|black|isort|ruff format|gofmt|gofumpt|goimports|rustfmt|(?:go|cargo|deno) fmt|clang-format|shfmt)$/,
  lint: /^(?:eslint|oxlint|xo|standard|stylelint|knip|publint|attw|size-limit|bundlesize|biome (?:check|lint)|ruff check|flake8|pylint|go vet|golangci-lint|staticcheck|cargo clippy|deno lint|shellcheck|rubocop|standardrb|phpcs|pre-commit)$/,
  typecheck:
    /^(?:tsc|tsgo|vue-tsc|svelte-check|flow|tsd|mypy|pyright|phpstan|psalm|basedpyright|cargo check|deno check)$/,
  build: /^(?:go|cargo|dotnet) build$/,
  test: /^(?:jest|vitest|mocha|ava|tap|tape|node --test|playwright|cypress|pytest|unittest|tox|nox|(?:go|cargo|bun|deno|dotnet) test|cargo nextest|gotestsum|rspec|phpunit|pest|ctest)$/,
};
const HAS_SUBCOMMANDS = /^(?:go|cargo|ruff|biome|deno|bun|dotnet|composer|rake|rails)$/;
/** The operands of these programs are goals or tasks, which say what the program does. */
const HAS_GOALS = /^(?:mvn|gradle)$/;
/** Shell built-ins and file utilities, which check nothing by themselves. */
const UTILITY =
  /^(?:|echo|printf|cd|set|export|source|\.|exit|true|false|test|\[\[?|for|case|esac|trap|command|which|info|warning|mkdir|rm|rimraf|cp|mv|ln|ls|cat|chmod|touch|find|grep|sed|awk|tee|head|tail|sort|tr|wc|dirname|sleep)$/;
const HOUSEKEEPING = /^(?:go (?:clean|env|version)|(?:cargo|dotnet) clean)$/;

const operandsOf = (words: readonly string[]): string[] =>
  words.slice(1).filter((word) => !/^[-+]/.test(word));

/** The name of a command's tool, such as `eslint` or `cargo clippy`. */
export function toolOf({ words }: SimpleCommand): string {
  const [program = ''] = words;
  if (program === 'node' && words.includes('--test')) return 'node --test';
  // `biome ci` runs the same checks as `biome check`.
  if (program === 'biome' && operandsOf(words)[0] === 'ci') return 'biome check';
  if (HAS_GOALS.test(program)) {
    const isGoal = (word: string, at: number): boolean =>
      !/^-|^clean$/.test(word) &&
      !/^(?:-[DfxPsT]|-pl|--(?:file|projects|settings|tests))$/.test(words[at - 1] ?? '');
    return words.filter(isGoal).join(' ');
  }
  return HAS_SUBCOMMANDS.test(program) ? `${program} ${operandsOf(words)[0] ?? ''}` : program;
}

export function kindOf(command: SimpleCommand): CheckKind | undefined {
  return (Object.keys(TOOLS) as CheckKind[]).find((kind) => TOOLS[kind].test(toolOf(command)));
}

export function isUtility(command: SimpleCommand): boolean {
  return UTILITY.test(command.words[0] ?? '') || HOUSEKEEPING.test(toolOf(command));
}

/** The files, projects or subcommands that a command selects. Empty if it works on the whole project. */
export function selectionOf(command: SimpleCommand): string {
  if (HAS_GOALS.test(command.words[0] ?? '')) return '';
  return operandsOf(command.words)
    .slice(HAS_SUBCOMMANDS.test(command.words[0] ?? '') ? 1 : 0)
    .filter((word) => !/^(?:\.|\.\/|\.\/\.\.\.|run)$/.test(word))
    .join(' ');
}

const has = ({ words }: SimpleCommand, pattern: RegExp): boolean => words.some((word) => pattern.test(word));

/** Whether a formatter or linter changes the files that it is given. */
export function rewritesFiles(command: SimpleCommand): boolean {
  if (has(command, /^--(?:write|fix|fix-only|apply|apply-unsafe|in-place)(?:=true)?$/)) return true;
  const tool = toolOf(command);
  if (tool === 'pre-commit' || tool === 'lint-staged' || tool === 'go fmt') return true;
  if (/^(?:prettier|gofmt|gofumpt|goimports|shfmt|clang-format)$/.test(tool))
    return has(command, /^-[ls]*[wi][ls]*$/);
  const writesByDefault = kindOf(command) === 'format' && tool !== 'biome format';
  return writesByDefault && !has(command, /^(?:check|--check|--check-only|--diff|-c)$/);
}

const SIDE_EFFECT =
  /^(?:watch|serve|start|dev|preview|deploy|publish|release|upload|push|install|uninstall|sync|add|link)(?:$|:)/;
const SIDE_EFFECT_PROGRAM =
  /^(?:nodemon|tsc-watch|chokidar|onchange|watchexec|serve|http-server|live-server|webpack-dev-server|gh-pages|semantic-release|vercel|netlify|wrangler|firebase|twine|goreleaser|docker|docker-compose|podman|kubectl|helm|terraform|aws|gcloud|ssh|scp|rsync|curl|wget|sudo|brew|apt|apt-get|rustup)$/;

/** The value of such an option may be `dev` or `release`. */
const NAMES_BUILD_MODE = /^--(?:mode|env|environment|config|configuration|profile|target)$/;

/** Whether a command watches, serves, deploys, publishes or installs. */
export function hasSideEffects(command: SimpleCommand): boolean {
  if (isUtility(command)) return false;
  const { words } = command;
  const [program = ''] = words;
  if (
    SIDE_EFFECT_PROGRAM.test(program) ||
    has(command, /^--(?:watch|watchAll|serve|publish|deploy)(?:=true)?$/)
  )
    return true;
  if (
    /^(?:tsc|vue-tsc|rollup|webpack|babel|vite|sass|tailwindcss|swc)$/.test(program) &&
    has(command, /^-c?w$/)
  )
    return true;
  // The operands of a known checker are files, which may have any name.
  if (kindOf(command) !== undefined) return /^(?:watch|install)$/.test(words[1] ?? '');
  const operands = operandsOf(words);
  if (/^(?:npm|pnpm|yarn|bun|go)$/.test(program) && /^(?:|i|ci|get)$/.test(operands[0] ?? '')) return true;
  if (program === 'vite' && operands.length === 0) return true;
  const subcommands = words.slice(1, 5).filter((_, index) => !NAMES_BUILD_MODE.test(words[index] ?? ''));
  const scriptNames = [program, ...subcommands.slice(0, 1)].map((word) => word.replace(/^.*\/|\.\w+$/g, ''));
  return [...scriptNames, ...subcommands].some((word) => SIDE_EFFECT.test(word));
}
