// Finds the folders of a repository that are projects of their own, such as frontend/ and backend/.
import { posix } from 'node:path';
import { type ProjectFolder, projectAt } from './folder.ts';
import { GROUP, NO_PART, USUAL_PART } from './folder-names.ts';
import { isManifest, TOOLCHAINS } from './index.ts';
import type { Toolchain } from './toolchain.ts';

/** The project's own folder or a folder below it, with the toolchains that run there. */
export interface Part {
  folder: ProjectFolder;
  /** The part's folder, relative to the project's. */
  path: string;
  toolchains: readonly Toolchain[];
}

/** A repository with more parts is a collection of unrelated projects. */
const MOST_PARTS = 12;

function candidatePaths(project: ProjectFolder, takesAny: boolean): string[] {
  const names = project.list().filter((name) => !NO_PART.test(name));
  const first = names.filter((name) => takesAny || USUAL_PART.test(name));
  const second = first
    .filter((name) => GROUP.test(name) && !project.list(name).some((one) => isManifest(one)))
    .flatMap((name) => project.list(name).flatMap((one) => (NO_PART.test(one) ? [] : posix.join(name, one))));
  return [...first, ...second];
}

/**
 * The parts below the project's own folder. `tested` are the toolchains that have tests in the project's
 * own folder. If there are any, only folders with a usual name are parts, unless a toolchain says otherwise.
 */
export async function partsOf(project: ProjectFolder, tested: readonly Toolchain[]): Promise<Part[]> {
  const isOnlyMake = tested.every(({ runsOtherTools }) => runsOtherTools);
  const searchesAll = isOnlyMake || tested.some(({ nestsProjects }) => nestsProjects);
  const parts: Part[] = [];
  for (const path of candidatePaths(project, searchesAll)) {
    const toolchains: Toolchain[] = [];
    for (const toolchain of TOOLCHAINS) {
      if (
        toolchain.runsOtherTools ||
        !project
          .list(path)
          .some((name) => isManifest(name, [...toolchain.manifests, ...(toolchain.partManifests ?? [])]))
      )
        continue;
      const isNested = tested.includes(toolchain) && toolchain.nestsProjects;
      if (!isOnlyMake && !isNested && !USUAL_PART.test(path)) continue;
      const isCovered = (await toolchain.covers?.(project, path)) ?? tested.includes(toolchain);
      if (!isCovered) toolchains.push(toolchain);
    }
    if (toolchains.length > 0) parts.push({ folder: await projectAt(project.at(path)), path, toolchains });
  }
  return parts.length > MOST_PARTS ? [] : parts;
}
