// Finds checks among a project's package.json scripts and Makefile targets, by their usual names.
import type { CheckKind, ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import type { ProjectFolder } from '../../toolchains/folder.ts';
import { expandCommand } from './expand.ts';
import { simpleCommands } from './shell.ts';
import { hasSideEffects, kindOf, rewritesFiles, toolOf } from './tools.ts';

/** The usual names of each kind of check, best first. A name may have `-` or `_` in place of `:`. */
const NAMES: [CheckKind, string][] = [
  [
    'format',
    'format:check check:format fmt:check check:fmt prettier:check check:prettier lint:format lint:prettier test:format fmtcheck checkformat format fmt prettier',
  ],
  ['lint', 'lint:check check:lint lint:ci lint test:lint eslint lint:js lint:eslint clippy vet'],
  [
    'typecheck',
    'typecheck type:check check:types types:check check:type test:types test:typecheck test:typescript lint:types lint:tsc type:tests tsc:check ts:check typescript:check compile:check tsc types typing mypy',
  ],
  ['build', 'build compile'],
];

/** How each package manager runs an installed tool, without downloading a missing tool. */
export const RUN_TOOL: Record<string, string> = {
  npm: 'npx --no-install',
  pnpm: 'pnpm exec',
  yarn: 'yarn run',
  bun: 'bun run',
};

/** For a script that is a single call of a well-known tool, the same call that only checks. */
function checkingForm({ scripts, manager }: ProjectFolder, name: string): string | undefined {
  const script = scripts[name]?.trim() ?? '';
  const [command, ...others] = simpleCommands(script);
  if (!command || others.length > 0) return undefined;
  const [program = ''] = command.words;
  const isPlain = /^(?:prettier|eslint|stylelint|oxlint|xo|standard|biome .*)$/.test(toolOf(command));
  // `yarn run` and `bun run` prefer a script to a tool of the same name.
  const isShadowed = program in scripts && RUN_TOOL[manager]?.endsWith(' run');
  if (!isPlain || isShadowed || !script.startsWith(`${program} `)) return undefined;
  const checking =
    program === 'prettier'
      ? script
          .replace(/ (?:--check|-c|--list-different|-l)(?= |$)/g, '')
          .replace(/ (?:--write|-w)(?= |$)|$/, ' --check')
      : script.replace(/ --(?:fix|write|apply|apply-unsafe|unsafe)(?= |$)/g, '');
  return `${RUN_TOOL[manager]} ${checking}`;
}

/** Whether a command is safe to run as a check, and can fail. */
async function isUsable(folder: ProjectFolder, command: string, name: string): Promise<boolean> {
  const steps = await expandCommand(folder, command);
  if (steps.some((step) => hasSideEffects(step) || rewritesFiles(step))) return false;
  // A script that is only called "format" usually writes, so it must be seen to check.
  return (
    !/^(?:format|fmt|prettier)$/.test(name) ||
    steps.some(({ text }) => / (?:--check|--list-different|check)\b|prettier .*-[cl]\b|biome /.test(text))
  );
}

async function firstUsable(folder: ProjectFolder, source: 'scripts' | 'make', wanted: string) {
  const present = source === 'make' ? [...folder.makeRules.keys()] : Object.keys(folder.scripts);
  const names = wanted
    .split(' ')
    .flatMap((one) => present.filter((name) => name.replace(/[-_]/g, ':') === one));
  for (const name of names) {
    const commands =
      source === 'make' ? [`make ${name}`] : [`${folder.manager} run ${name}`, checkingForm(folder, name)];
    for (const command of commands) if (command && (await isUsable(folder, command, name))) return command;
  }
  return undefined;
}

export async function scriptedChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  const checks: ProjectCheck[] = [];
  for (const source of ['scripts', 'make'] as const) {
    for (const [kind, names] of NAMES) {
      const command = await firstUsable(folder, source, names);
      if (command) checks.push({ kind, command });
    }
    // The name `check` does not say what is checked, so the script's tools decide the kind.
    const command = await firstUsable(folder, source, 'check');
    if (!command) continue;
    const kinds = (await expandCommand(folder, command)).flatMap((step) => kindOf(step) ?? []);
    // In a C or C++ project, `make check` builds and runs the tests.
    if (source === 'make' && kinds.length === 0 && folder.has('CMakeLists.txt')) continue;
    if (!kinds.includes('test')) checks.push({ kind: kinds.at(-1) ?? 'lint', command });
  }
  return checks;
}
