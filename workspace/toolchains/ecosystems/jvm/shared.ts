// What the Maven and Gradle toolchains share.
import { simpleCommands } from '../../../config/checks/shell.ts';
import type { ProjectFolder, RepositoryFolder } from '../../folder.ts';

/**
 * The command that starts the project's wrapper script, if it has one. The script is given to a shell, because
 * a script that was committed on Windows is not executable.
 */
export async function wrapperIn(folder: RepositoryFolder, name: string): Promise<string | null> {
  for (const [depth, parent] of folder.upwards().entries()) {
    const script = await parent.read(name);
    // A shell cannot run a script with Windows line endings.
    if (!script || script.includes('\r\n')) continue;
    return `${/^#!.*\bbash\b/.test(script) ? 'bash' : 'sh'} ${'../'.repeat(depth) || './'}${name}`;
  }
  return null;
}

/** The arguments of each call of a program in the project's CI workflows. */
export async function callsInCi({ ciSteps }: ProjectFolder, program: string): Promise<string[][]> {
  return (await ciSteps())
    .flatMap(({ script }) => simpleCommands(script))
    .flatMap(({ words }) => (words[0] === program ? [words.slice(1)] : []));
}

/** Appends options to a variable such as MAVEN_OPTS. */
export const withOptions = (present: string | undefined, ...options: string[]): string =>
  [present, ...options].filter(Boolean).join(' ');
