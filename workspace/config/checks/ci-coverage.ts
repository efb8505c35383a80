import { posix } from 'node:path';
import { toxEnvironmentsOf } from '../../toolchains/ecosystems/python/tox.ts';
import { type ProjectFolder, projectAt } from '../../toolchains/folder.ts';
import { type ExpandedCommand, expandCommand } from './expand.ts';
import { type SimpleCommand, simpleCommands } from './shell.ts';
import { hasSideEffects, isUtility, kindOf, rewritesFiles, selectionOf, toolOf } from './tools.ts';
import { coverPackageScripts } from './workspace-scripts.ts';

/** A command that checks something in CI, and that ralph's checks do not run. */
export interface UncoveredStep {
  file: string;
  command: string;
}

const CHECK_WORD =
  /(?:\b|_)(?:tests?|e2e|lint|check|typecheck|types|verify|validate|build|compile|fmt|format|audit)(?:\b|_)|(?:lint|check)$/;
const PACKAGE_TOOL = /^(?:git|gh|pip3?|uv|poetry|conda|corepack|tar|unzip|codecov|coveralls)$/;

function checksSomething(command: SimpleCommand, steps: readonly SimpleCommand[]): boolean {
  if (command.words.some((word) => /^--(?:version|help|notest|install-only)$/.test(word))) return false;
  if (steps.length > 0 && steps.every((step) => rewritesFiles(step) && toolOf(step) !== 'pre-commit'))
    return false;
  if (steps.some((step) => kindOf(step) !== undefined)) return true;
  if (isUtility(command) || hasSideEffects(command) || PACKAGE_TOOL.test(toolOf(command))) return false;
  return command.words.slice(0, 4).some((word) => !word.startsWith('-') && CHECK_WORD.test(word));
}

/** The environments that a tox or nox command names, or undefined if it runs the default ones. */
const chosenEnvironments = ({ words }: SimpleCommand): string | undefined =>
  /\s(?:-[efms]|--sessions?)[ =]?(\$\{\{.*?\}\}|\S+)/.exec(words.join(' '))?.[1];

/** Whether tox, nox or Hatch runs its default environments, or one that is named for the tests or a Python version. */
function runsPythonTests(command: SimpleCommand): boolean {
  if (toolOf(command) === 'hatch')
    return /^hatch (?:test|run (?:[-+]\S+ )*(?:tests?(?::(?:default|run|test|cov))?|cov))(?: |$)/.test(
      command.words.map((word) => word.replaceAll(' ', '')).join(' '),
    );
  if (!/^[tn]ox$/.test(toolOf(command))) return false;
  const chosen = chosenEnvironments(command);
  return chosen === undefined || /(?<![a-z])(?:py|tests?\b|\d\.\d)(?!right|lint)/i.test(chosen);
}

/** Each of Maven's phases also runs the earlier ones. */
const MAVEN_PHASES = ['compile', 'test-compile', 'test', 'package', 'verify'].map((phase) => `mvn ${phase}`);

/** Options are not compared, because CI often adds options for coverage and reports. */
function covers(ours: SimpleCommand, theirs: ExpandedCommand): boolean {
  if (toolOf(ours) === 'cargo test' && /^cargo (?:build|check)$/.test(toolOf(theirs)))
    return selectionOf(theirs) === '';
  if (toolOf(ours) === 'pytest' && runsPythonTests(theirs)) return true;
  if (MAVEN_PHASES.includes(toolOf(theirs)))
    return MAVEN_PHASES.indexOf(toolOf(theirs)) <= MAVEN_PHASES.indexOf(toolOf(ours));
  if (toolOf(ours) !== toolOf(theirs)) return false;
  if (/^(?:cmake|ctest)$/.test(toolOf(ours))) return true;
  if (selectionOf(ours) === selectionOf(theirs)) return true;
  const isGeneralTool =
    /^(?:go|cargo|ruff|gofmt|black|flake8|mypy|pyright|golangci-lint|pytest|dotnet|rubocop)\b/.test(
      toolOf(theirs),
    );
  return (
    isGeneralTool && !theirs.words.some((word) => /^--?(?:tags|features|target|manifest-path)\b/.test(word))
  );
}

const checkingSteps = async (folder: ProjectFolder, script: string): Promise<ExpandedCommand[]> =>
  (await expandCommand(folder, script)).filter((step) => !isUtility(step) && !hasSideEffects(step));

const coversAll = (ours: readonly SimpleCommand[], theirs: readonly ExpandedCommand[]): boolean =>
  ours.length > 0 &&
  theirs.every((step) => coverPackageScripts(ours, step) || ours.some((one) => covers(one, step)));

/**
 * Replaces a tox command with one that runs only the environments that `ours` do not cover. Returns '' if they cover
 * all, and undefined if tox's settings do not tell.
 */
async function restOfTox(
  folder: ProjectFolder,
  command: ExpandedCommand,
  ours: readonly SimpleCommand[],
): Promise<string | undefined> {
  const names = chosenEnvironments(command)?.split(',');
  const environments = (await toxEnvironmentsOf(folder)).filter(
    ({ name, isDefault }) => names?.includes(name) ?? isDefault,
  );
  if (environments.length !== names?.length && !coversAll(ours, [command])) return undefined;
  const rest: string[] = [];
  for (const { name, script } of environments)
    if (!coversAll(ours, await checkingSteps(folder, script))) rest.push(name);
  return rest.length > 0 ? `tox -e ${rest.join(',')}` : '';
}

/** Whether a command builds or tests in a folder that CMake generates. */
const isInCmakeBuild = (folder: ProjectFolder, { words }: SimpleCommand): boolean =>
  !folder.has('CMakeLists.txt') &&
  /^(?:cmake|ctest|make|ninja)$/.test(words[0] ?? '') &&
  /build|out/.test(folder.path);

const IN_FOLDER = /\(cd '?([^'&]+?)'? && ((?:[^()]|\([^()]*\))*)\)/g;

/** Splits the checks by the folder in which they run. The project's own folder is ''. */
function commandsByFolder(checks: readonly string[]): Map<string, string> {
  const script = checks.join('\n');
  const byFolder = new Map([['', script.replace(IN_FOLDER, '')]]);
  for (const [, path = '', command] of script.matchAll(IN_FOLDER))
    byFolder.set(path, `${byFolder.get(path) ?? ''}\n${command}`);
  return byFolder;
}

/** Lists the commands that check the project in CI, and that none of `checks` runs. */
export async function uncoveredCiSteps(
  folder: ProjectFolder,
  checks: readonly string[],
): Promise<UncoveredStep[]> {
  const byFolder = commandsByFolder(checks);
  const project = posix.join(folder.path, '.');
  const runsCtest = checks.some((check) => /\bctest\b/.test(check));
  const uncovered = new Map<string, UncoveredStep>();
  for (const { file, script, folder: start } of await folder.ciSteps()) {
    let cwd = start;
    for (const command of simpleCommands(script)) {
      if (command.words[0] === 'cd') cwd = posix.join(cwd, command.words[1] ?? '', '.');
      const below = posix.relative(project, cwd);
      // In a monorepo, the steps of other folders belong to other projects.
      if (below.startsWith('..')) continue;
      const here = below ? await projectAt(folder.at(below)) : folder;
      const ours = await expandCommand(here, byFolder.get(below) ?? '');
      const steps = await checkingSteps(here, command.text);
      if (!checksSomething(command, steps) || (runsCtest && isInCmakeBuild(here, command))) continue;
      const rest =
        (toolOf(command) === 'tox' ? await restOfTox(here, { ...command, file }, ours) : undefined) ??
        (coversAll(ours, steps) ? '' : command.text);
      if (rest === '') continue;
      const text = below ? `cd ${below} && ${rest}` : rest;
      if (
        !uncovered.has(text) &&
        !byFolder.get('')?.includes(text) &&
        !byFolder.get(below)?.includes(command.text)
      )
        uncovered.set(text, { file, command: text });
    }
  }
  return [...uncovered.values()];
}
