// Refuses a run whose checks would see the user's checkout in a way that ralph cannot redirect to a worktree.
import { existsSync, statSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { isWithin } from '../../../domain/paths.ts';
import { listed, oneLine } from '../../../domain/text.ts';
import { type ExpandedCommand, expandCommand } from '../../../workspace/config/checks/expand.ts';
import { readIfPresent } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';
import { includedFiles } from '../../../workspace/git/worktree/included.ts';
import { entriesOf } from '../../../workspace/paths.ts';
import { untrackedIn, usesPython } from '../../../workspace/sandbox/redirect/checkout.ts';
import { projectPathOf } from '../../../workspace/sandbox/redirect/links.ts';
import { inCheckout, isProjectPath, namesCheckout } from '../../../workspace/sandbox/redirect/paths.ts';
import {
  installsBeside,
  type PythonInstall,
  pythonOnPath,
} from '../../../workspace/sandbox/redirect/python-installs.ts';
import { openFolder, type ProjectFiles } from '../../../workspace/toolchains/folder.ts';
import type { Project } from '../plan/project.ts';
import type { ChosenChecks } from './checks.ts';

const CONSEQUENCE = "so checks would test your checkout instead of the agent's work.";
const USE_RELATIVE_PATH = 'Use a relative path there, and commit the change.';

/** The lines with which each manifest takes a dependency from a folder. */
const PATH_DEPENDENCIES = {
  'package.json': /"(?:file|link|portal):/,
  'go.work': /^\s*(?:use\s|replace\s|"?\/)|=>/,
  'go.mod': /^(?!\s*\/\/).*=>/,
  'Cargo.toml': /^[^#]*\bpath\s*=/,
  '.cargo/config.toml': /^[^#]*\bpaths?\s*=/,
};

async function requireRelativeDependencies({ root, dir }: Project, files: ProjectFiles): Promise<void> {
  for (const folder of new Set(['', relative(root, dir)])) {
    for (const [name, pattern] of Object.entries(PATH_DEPENDENCIES)) {
      const path = posix.join(folder, name);
      const lines = files.has(path) ? (await files.read(path)).split('\n') : [];
      const index = lines.findIndex((line) => pattern.test(line) && namesCheckout(line, root));
      if (index >= 0)
        throw new UserError(
          `${path}:${index + 1} names ${root} by its absolute path, ${CONSEQUENCE}`,
          USE_RELATIVE_PATH,
        );
    }
  }
}

/** ralph redirects GOWORK only to a go.work that worktrees have. */
async function requireOwnGoWorkspace({ root }: Project): Promise<void> {
  const file = process.env.GOWORK;
  if (!file?.startsWith('/')) return;
  const path = inCheckout(root, file);
  if (
    path !== undefined &&
    (isProjectPath(root, path) || (await includedFiles(new Git(root))).includes(path))
  )
    return;
  const words =
    readIfPresent(file)
      ?.toString()
      .match(/(?<=^|[\s"])(?:\.|\/(?!\/))[^\s"]*/g) ?? [];
  if (words.some((word) => projectPathOf(root, resolve(dirname(file), word)) !== undefined))
    throw new UserError(
      `GOWORK names ${file}, which uses modules in ${root}, ${CONSEQUENCE}`,
      path === undefined ? 'Run ralph with GOWORK=off.' : `Commit ${path}, or run ralph with GOWORK=off.`,
    );
}

/** Programs that only print or write, and container tools, for which a path may be a folder of the container. */
const READS_NO_CODE = /^(?:echo|printf|touch|mkdir|tee|docker.*|podman)$/;

/** ralph rewrites the paths in a check itself, but not those in the files that the check runs. */
function requireRelativePaths(root: string, check: string, steps: readonly ExpandedCommand[]): void {
  for (const { text, words, file } of steps) {
    if (file && !READS_NO_CODE.test(words[0] ?? '') && namesCheckout(text, root))
      throw new UserError(
        `\`${oneLine(check)}\` runs \`${oneLine(text)}\` from ${file}. That names ${root} by its absolute path, ${CONSEQUENCE}`,
        USE_RELATIVE_PATH,
      );
    const script = /^(?:ba|z)?sh$/.test(words[0] ?? '') ? words[1] : words[0];
    const path = script?.startsWith('/') ? inCheckout(root, script) : undefined;
    if (!script || path === undefined || isProjectPath(root, path) || !/\.sh$/.test(script)) continue;
    const source = statSync(script, { throwIfNoEntry: false })?.isFile() ? `${readIfPresent(script)}` : '';
    if (/\bcd\s.*(?:dirname|\$\{0%)/.test(source) || namesCheckout(source, root))
      throw new UserError(
        `\`${oneLine(check)}\` runs ${path}, which is not committed and works in ${root}, ${CONSEQUENCE}`,
        `Commit ${path}, and use only relative paths in it.`,
      );
  }
}

/** `npm link NAME` in a worktree links to the folder in which the user ran `npm link`. */
async function requireNoLinking(
  root: string,
  command: string,
  steps: readonly ExpandedCommand[],
): Promise<void> {
  for (const { text, words } of steps) {
    const [program = '', subcommand, ...names] = words;
    if (!/^(?:npm|pnpm|yarn|bun)$/.test(program) || subcommand !== 'link') continue;
    // A plain `npm link` in the same command first points the link at the worktree.
    if (names.length === 0) return;
    for (const name of names) {
      const search = ['grep', '-l', '-F', '-e', `"name": "${name}"`, '--', '*package.json'];
      const manifest = (await new Git(root).ask(search))?.split('\n')[0];
      if (manifest)
        throw new UserError(
          `\`${oneLine(command)}\` runs \`${oneLine(text)}\`, which links to ${join(root, dirname(manifest))}, ${CONSEQUENCE}`,
          `Depend on ${name} through a workspace or a relative \`file:\` path.`,
        );
    }
  }
}

/** ralph redirects Python through PYTHONPATH, so a check must not make Python ignore that variable. */
function requireRedirectablePython(
  root: string,
  check: string,
  steps: readonly ExpandedCommand[],
  onPath: readonly PythonInstall[],
): void {
  const script = steps.map(({ text }) => text).join('\n');
  const bins = [
    ...script
      .replace(/\$\{?VIRTUAL_ENV\}?/g, () => process.env.VIRTUAL_ENV ?? '')
      .matchAll(/(?<=^|[\s"'])(\/[^\s"']*\/bin)\/(?:python|pytest|activate)/g),
  ];
  const named = bins.flatMap(([, bin = '']) => installsBeside(root, bin));
  const [install] = [...named, ...onPath];
  const refusal = (text: string, record: string, next: string): UserError =>
    new UserError(
      `\`${oneLine(check)}\` runs \`${oneLine(text)}\`, where Python finds the project through ${record}, ${CONSEQUENCE}`,
      next,
    );
  for (const { text, file } of steps) {
    if (install && /python[\d.]*["']?(?: -[WX] ?\S+| -[BbdOqsuv]+)* -[BbdOqsuv]*[IE]/.test(text))
      throw refusal(text, install.record, "Remove Python's -I or -E option from the check.");
    const own = /\bPYTHONPATH=["']?([^\s"']*)/.exec(text)?.[1];
    const dropsHook =
      (file !== null && own !== undefined && !/PYTHONPATH|(?:^|[:/])src(?::|$)/.test(own)) ||
      /\benv -i\b/.test(text);
    if (named[0] && dropsHook)
      throw refusal(
        text,
        named[0].record,
        'Add to PYTHONPATH instead of replacing it: PYTHONPATH=folder:$PYTHONPATH.',
      );
  }
}

/** meson-python's import hook builds the checkout and imports from that build. */
function requireNoMesonInstall(installs: readonly PythonInstall[]): void {
  for (const { site, record } of installs) {
    const name = /([^/-]+)-[^/]*\.dist-info$/.exec(record)?.[1];
    if (
      name &&
      entriesOf(site).some(
        (entry) => entry.name.toLowerCase() === `_${name}_editable_loader.py`.toLowerCase(),
      )
    )
      throw new UserError(
        `${record} is an editable meson-python install, which builds your checkout on import, ${CONSEQUENCE}`,
        'Run ralph outside that environment, with a `setup` command that installs the project into a new .venv.',
      );
  }
}

/** An install may write compiled modules or a version file into the checkout, which a worktree does not have. */
async function warnOfGeneratedModules({ root, dir, settings }: Project): Promise<string[]> {
  const generated = untrackedIn(root).filter(
    (path) => /(?:\.so|\/_version\.py)$/.test(path) && existsSync(join(root, dirname(path), '__init__.py')),
  );
  // The detected set-up builds a package in each worktree.
  const isPackage = ['pyproject.toml', 'setup.py'].some((name) => existsSync(join(dir, name)));
  if (generated.length === 0 || (settings.defaults.setup ?? isPackage)) return [];
  const included = await includedFiles(new Git(root));
  const missing = generated.filter((path) => !included.some((one) => isWithin(one, path)));
  if (missing.length === 0) return [];
  return [
    `Checks import the project from a worktree, which does not have ${listed(missing, 3)}. Build such files with a \`setup\` command, or list them in .worktreeinclude.`,
  ];
}

/** Throws if one of the commands would see the checkout. Otherwise returns warnings. */
export async function requireRedirectable(
  project: Project,
  files: ProjectFiles,
  { checks }: ChosenChecks,
): Promise<string[]> {
  const { root, dir, plan, settings } = project;
  await requireRelativeDependencies(project, files);
  await requireOwnGoWorkspace(project);
  const isPython = usesPython(root);
  const installs = isPython ? pythonOnPath(root, process.env.PATH ?? '').installs : [];
  requireNoMesonInstall(installs);

  const folder = await openFolder(files, relative(root, dir));
  const own = plan.tasks.flatMap(({ status, verify }) => (status === 'todo' && verify) || []);
  for (const check of new Set([...checks.map(({ command }) => command), ...own])) {
    const steps = await expandCommand(folder, check);
    requireRelativePaths(root, check, steps);
    await requireNoLinking(root, check, steps);
    if (isPython) requireRedirectablePython(root, check, steps, installs);
  }
  const { setup = '' } = settings.defaults;
  await requireNoLinking(root, setup, await expandCommand(folder, setup));
  return installs.length > 0 ? warnOfGeneratedModules(project) : [];
}
