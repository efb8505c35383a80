// Reads the commands that run a script in the packages of a JavaScript workspace.
import type { SimpleCommand } from './shell.ts';

const FILTER = /^(?:-[Fpw]|--(?:filter|scope|workspace|projects?|include|exclude|ignore|from))(?:=|$)/;
const TAKES_VALUE = /^(?:--(?:concurrency|workspace-concurrency|parallel-jobs|jobs)|-j)$/;
const ONLY_CHANGED = /^(?:--(?:affected|since)\b|affected$)/;
const RUNNER =
  /^(?:(?:pnpm|yarn|bun) )?(?:turbo|lerna run|nx (?:run-many|affected))(?: run)? |^yarn workspaces (?:foreach )?(?:run )?|^yarn workspace \S+ (?:run )?/;

interface PackageScripts {
  scripts: string[];
  inAllPackages: boolean;
}

function packageScriptsOf({ words: all }: SimpleCommand): PackageScripts | undefined {
  const words = all.includes('--') ? all.slice(0, all.indexOf('--')) : all;
  const filters = words.flatMap((word, at) =>
    FILTER.test(word) ? (/=(.*)/.exec(word)?.[1] ?? words[at + 1] ?? '') : [],
  );
  const isValue = (at: number): boolean =>
    [FILTER, TAKES_VALUE].some((option) => option.test(words[at - 1] ?? '')) && !words[at - 1]?.includes('=');
  const operands = words
    .map((word) => word.replace(/^--targets?=/, ''))
    .filter((word, at) => !word.startsWith('-') && !isValue(at))
    .join(' ');
  const isRecursive =
    filters.length > 0 || words.some((word) => /^(?:-r|-ws|--recursive|--workspaces)$/.test(word));
  const runner = RUNNER.exec(operands) ?? (isRecursive ? /^(?:npm|pnpm|bun) (?:run )?/.exec(operands) : null);
  if (!runner) return undefined;
  const isNarrowed =
    filters.some((filter) => filter !== '*') ||
    words[1] === 'workspace' ||
    words.some((word) => ONLY_CHANGED.test(word));
  return { scripts: operands.slice(runner[0].length).split(/[ ,]/), inAllPackages: !isNarrowed };
}

/** Whether `ours` run, in every package, each script that `theirs` runs in some or all packages. */
export function coverPackageScripts(ours: readonly SimpleCommand[], theirs: SimpleCommand): boolean {
  const everywhere = ours.map(packageScriptsOf).flatMap((one) => (one?.inAllPackages ? one.scripts : []));
  return packageScriptsOf(theirs)?.scripts.every((script) => everywhere.includes(script)) ?? false;
}
