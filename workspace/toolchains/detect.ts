// Combines what the toolchains detect in a project.
import type { ProjectCheck } from '../../domain/verification/project-check.ts';
import { chooseOtherChecks } from '../config/checks/choose.ts';
import { openFolder, type ProjectFiles, type ProjectFolder } from './folder.ts';
import { TOOLCHAINS } from './index.ts';
import type { Setup } from './toolchain.ts';

async function firstCommand(folder: ProjectFolder, job: 'test' | 'build'): Promise<string | null> {
  for (const toolchain of TOOLCHAINS) {
    const command = await toolchain[job]?.(folder);
    if (command) return command;
  }
  return null;
}

/** Detects the set-up steps of each ecosystem that the project uses. */
export async function detectSetup(files: ProjectFiles, project: string): Promise<Setup[]> {
  const folder = await openFolder(files, project);
  return (await Promise.all(TOOLCHAINS.map((toolchain) => toolchain.setup?.(folder) ?? []))).flat();
}

/** Detects the command that runs the project's tests, or returns null. */
export async function detectCheck(files: ProjectFiles, project: string): Promise<string | null> {
  return firstCommand(await openFolder(files, project), 'test');
}

/** Detects the project's checks other than its tests, in the order in which they run. */
export async function detectOtherChecks(files: ProjectFiles, project: string): Promise<ProjectCheck[]> {
  const folder = await openFolder(files, project);
  const standard = await Promise.all(TOOLCHAINS.map((toolchain) => toolchain.checks?.(folder) ?? []));
  return chooseOtherChecks(folder, await firstCommand(folder, 'test'), standard.flat());
}

/** Detects the command that builds the project, or returns null. */
export async function detectBuild(files: ProjectFiles, project: string): Promise<string | null> {
  return firstCommand(await openFolder(files, project), 'build');
}
