import { relative } from 'node:path';
import { listed, oneLine } from '../../../domain/text.ts';
import { type ProjectCheck, shortCommand } from '../../../domain/verification/checks/project-check.ts';
import { type UncoveredStep, uncoveredCiSteps } from '../../../workspace/config/checks/ci-coverage.ts';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { detectCheck, detectOtherChecks } from '../../../workspace/toolchains/detect.ts';
import { manifestWarning } from '../../../workspace/toolchains/ecosystems/python/manifest-check.ts';
import { openFolder, type ProjectFiles } from '../../../workspace/toolchains/folder.ts';
import type { Project } from '../plan/project.ts';

/** The checks that every task of a project must pass, and what CI checks beyond them. */
export interface ChosenChecks {
  checks: ProjectCheck[];
  /** The `verify` setting replaces detection. */
  configured: boolean;
  uncovered: UncoveredStep[];
  /** Says which of the project's own checks ralph's files would fail, and how to prevent that. */
  warning: string | null;
}

type ProjectSettings = Pick<Project, 'settings' | 'root' | 'dir'>;

/** The `verify` setting, or else the command that runs the project's tests. */
export async function chooseCheck(
  { settings, root, dir }: ProjectSettings,
  files: ProjectFiles,
): Promise<string | null> {
  return (settings.defaults.verify ?? (await detectCheck(files, relative(root, dir))))?.trim() || null;
}

export async function chooseChecks(project: ProjectSettings, files: ProjectFiles): Promise<ChosenChecks> {
  const folder = relative(project.root, project.dir);
  const configured = project.settings.defaults.verify !== undefined;
  const test = await chooseCheck(project, files);
  const checks = configured ? [] : await detectOtherChecks(files, folder);
  if (test) checks.push({ kind: 'test', command: test });
  const commands = checks.map(({ command }) => command);
  const opened = await openFolder(files, folder);
  return {
    checks,
    configured,
    uncovered: await uncoveredCiSteps(opened, commands),
    // The first run commits `.ralph/`, so only the checkout may have it yet.
    warning: await manifestWarning(await openFolder(filesIn(project.root), folder)),
  };
}

/** The checks according to the files on disk, which may not be committed yet. */
export function checksInCheckout(project: ProjectSettings): Promise<ChosenChecks> {
  return chooseChecks(project, filesIn(project.root));
}

export const NO_CHECK_FOUND =
  'none found; set `verify` in .ralph.toml to the command that checks this project';

export function describeChecks({ checks }: ChosenChecks): string {
  return checks.map(({ command }) => shortCommand(command)).join('; ') || 'no project check';
}

/** Names the CI steps that ralph does not run, with the next step. Null if there are none. */
export function describeUncovered({ uncovered, configured }: ChosenChecks, limit?: number): string | null {
  if (uncovered.length === 0) return null;
  const commands = uncovered.map(({ command }) => `\`${oneLine(command, 60)}\``);
  const files = listed([...new Set(uncovered.map(({ file }) => file))], 2);
  const next = configured
    ? 'add it to `verify`'
    : 'set `verify` in .ralph.toml to one command that runs it and the checks above';
  return `${listed(commands, limit)} (${files}). To run such a step for each task, ${next}.`;
}
