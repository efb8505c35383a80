// What the toolchains add to the environment of set-up, checks and agents.
import { delimiter } from 'node:path';
import { writeFolder } from '../sandbox/redirect/index.ts';
import { TOOLCHAINS } from './index.ts';
import type { ProcessPlace } from './toolchain.ts';

/** The scripts that stand in for programs, by name. */
export function toolchainPrograms(
  env: NodeJS.ProcessEnv,
  place: Pick<ProcessPlace, 'cwd' | 'work'>,
): Record<string, string> {
  return Object.assign({}, ...TOOLCHAINS.map((toolchain) => toolchain.programs?.(env, place)));
}

/** The variables that the toolchains add for a process that would otherwise have `env`. */
export function toolchainVariables(env: NodeJS.ProcessEnv, place: ProcessPlace): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const toolchain of TOOLCHAINS)
    Object.assign(variables, toolchain.variables?.({ ...env, ...variables }, place));
  const scripts = Object.entries(toolchainPrograms(env, place)).map(([name, script]) => [
    name,
    `#!/bin/sh\n${script}\n`,
  ]);
  if (scripts.length > 0)
    variables.PATH = [
      writeFolder(place.scratch, Object.fromEntries(scripts)),
      variables.PATH ?? env.PATH,
    ].join(delimiter);
  return variables;
}
