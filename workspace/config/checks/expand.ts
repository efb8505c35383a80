import { posix } from 'node:path';
import picomatch from 'picomatch';
import { readComposerManifest } from '../../toolchains/ecosystems/php/composer-manifest.ts';
import type { ProjectFolder } from '../../toolchains/folder.ts';
import { type SimpleCommand, simpleCommands } from './shell.ts';
import { kindOf } from './tools.ts';

export interface ExpandedCommand extends SimpleCommand {
  /** The file that holds the command, or null for a part of the command that was expanded. */
  file: string | null;
}

const isOption = (word: string): boolean => word.startsWith('-');
/** With these options, a package manager or make runs the scripts of another folder. */
const OTHER_FOLDER =
  /^(?:-[rwCFf]|-ws|--(?:recursive|workspaces?|filter|prefix|cwd|dir|directory|file))(?:=|$)/;

function matchesRegex(name: string, source: string): boolean {
  try {
    return new RegExp(source).test(name);
  } catch {
    return false;
  }
}

/** The package.json scripts that a command starts. */
function scriptsStartedBy([program = '', ...args]: readonly string[], { scripts }: ProjectFolder): string[] {
  const matching = (pattern: string): string[] =>
    Object.keys(scripts).filter((name) =>
      picomatch.isMatch(name.replaceAll(':', '/'), pattern.replaceAll(':', '/') || '/'),
    );
  const names = args.filter((word) => !isOption(word));
  if (/^(?:run-[sp]|npm-run-all2?)$/.test(program)) return names.flatMap(matching);
  if (program === 'concurrently')
    return names.flatMap((name) =>
      matching(/^(?:npm|pnpm|yarn|bun)(?::| run | )(\S+)/.exec(name)?.[1] ?? ''),
    );
  if (program === 'node' && args[0] === '--run') return matching(args[1] ?? '');
  if (!/^(?:npm|pnpm|yarn|bun)$/.test(program) || args.some((word) => OTHER_FOLDER.test(word))) return [];
  const [first = '', second = ''] = names;
  const regex = program === 'pnpm' && first === 'run' && /^\/(.+)\/$/.exec(second)?.[1];
  if (regex) return Object.keys(scripts).filter((name) => matchesRegex(name, regex));
  if (first === 'run' || first === 'run-script') return matching(second);
  if (program === 'npm')
    return /^(?:t|test|start)$/.test(first) ? matching(first === 't' ? 'test' : first) : [];
  return program === 'bun' && /^(?:test|build)$/.test(first) ? [] : matching(first);
}

/** The commands of the Composer script that a command starts, or ''. */
async function composerScriptOf(
  [program, ...args]: readonly string[],
  folder: ProjectFolder,
): Promise<string> {
  if (program !== 'composer' || args.some((word) => /^(?:-d|--working-dir)(?:=|$)/.test(word))) return '';
  const [first = '', second = ''] = args.filter((word) => !isOption(word));
  const { scriptText } = await readComposerManifest(folder);
  // A script may also set a variable, or call a PHP method such as the one that lifts Composer's timeout.
  return scriptText(/^run(?:-script)?$/.test(first) ? second : first)
    .replace(/^(?:@putenv .*|[\w\\]+::\w+)$/gm, '')
    .replace(/^@/gm, '');
}

/** Yarn, pnpm and Bun run an installed tool if no script has its name, as in `yarn eslint .`. */
function withoutPackageManager({ text, words }: SimpleCommand): string[] {
  const tool = words.slice(words[1] === 'run' ? 2 : 1);
  return /^(?:yarn|pnpm|bun)$/.test(words[0] ?? '') && kindOf({ text, words: tool }) ? tool : words;
}

/** The Makefile targets that a command builds. */
function targetsBuiltBy([program, ...args]: readonly string[], { makeRules }: ProjectFolder): string[] {
  if (program !== 'make' || args.some((word) => OTHER_FOLDER.test(word))) return [];
  const named = args.filter((word) => !/^-|=|^\d+$/.test(word));
  const targets =
    named.length > 0 ? named : [...makeRules.keys()].filter((name) => !/^\.|%/.test(name)).slice(0, 1);
  return targets.every((target) => makeRules.has(target)) ? targets : [];
}

/**
 * Lists the programs that a command runs in the end, by following package.json and Composer scripts, Makefile
 * targets and the project's shell scripts.
 */
export async function expandCommand(folder: ProjectFolder, command: string): Promise<ExpandedCommand[]> {
  const expanded: ExpandedCommand[] = [];
  const visited = new Set<string>();
  const isNew = (name: string): boolean => !visited.has(name) && !!visited.add(name);

  const visitTarget = async (target: string): Promise<void> => {
    const rule = folder.makeRules.get(target);
    if (!rule || !isNew(`make ${target}`)) return;
    for (const prerequisite of rule.prerequisites) await visitTarget(prerequisite);
    await visit(rule.recipe, 'Makefile');
  };
  const shellScriptOf = async ([program = '', argument = '']: readonly string[]) => {
    const viaShell = /^(?:ba)?sh$/.test(program);
    const path = posix.normalize(viaShell ? argument : program);
    if (!(viaShell || program.includes('/')) || !folder.has(path)) return undefined;
    // The path may be a folder, which cannot be read.
    const text = await folder.read(path).catch(() => '');
    return viaShell || /^#!.*\b(?:ba|z)?sh\b/.test(text) ? { path, text } : undefined;
  };
  const visit = async (script: string, file: string | null): Promise<void> => {
    for (const simple of simpleCommands(script)) {
      const scripts = scriptsStartedBy(simple.words, folder);
      const targets = targetsBuiltBy(simple.words, folder);
      const shellScript = await shellScriptOf(simple.words);
      const composerScript = await composerScriptOf(simple.words, folder);
      if (composerScript && isNew(`composer ${composerScript}`)) await visit(composerScript, 'composer.json');
      for (const name of scripts.flatMap((one) => [`pre${one}`, one, `post${one}`]))
        if (isNew(`script ${name}`)) await visit(folder.scripts[name] ?? '', 'package.json');
      for (const target of targets) await visitTarget(target);
      if (shellScript && isNew(`file ${shellScript.path}`)) await visit(shellScript.text, shellScript.path);
      const isFollowed =
        scripts.length > 0 || targets.length > 0 || shellScript !== undefined || composerScript !== '';
      // Keep a command that was expanded, for its variables and options. The programs that it runs were added
      // above.
      expanded.push({ text: simple.text, words: isFollowed ? [] : withoutPackageManager(simple), file });
    }
  };
  await visit(command, null);
  return expanded;
}
