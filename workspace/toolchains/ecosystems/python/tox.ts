// Reads the tox environments that have commands of their own, such as one for a linter or the docs.
import * as z from 'zod';
import { shellQuote } from '../../../../domain/text.ts';
import type { RepositoryFolder } from '../../folder.ts';
import { iniList, parseToml } from './pyproject.ts';

export interface ToxEnvironment {
  name: string;
  /** A plain `tox` runs this environment. */
  isDefault: boolean;
  /** The commands, one on each line. */
  script: string;
  deps: string[];
}

const texts = z
  .array(z.unknown())
  .catch([])
  .transform((items) => items.filter((item) => typeof item === 'string'));
const settingsSchema = z.object({
  env_list: texts,
  env: z.record(z.string(), z.object({ commands: z.array(texts).catch([]), deps: texts })).catch({}),
});
const pyprojectSchema = z.object({ tool: z.object({ tox: settingsSchema }) });

function environmentsInIni(ini: string): ToxEnvironment[] {
  const defaults = ['envlist', 'env_list']
    .flatMap((key) => iniList(ini, 'tox', key))
    .flatMap((line) => line.split(/[\s,]+/));
  return [...ini.matchAll(/^\[(testenv:([\w.-]+))\]/gm)].map(([, section = '', name = '']) => ({
    name,
    isDefault: defaults.includes(name),
    script: iniList(ini, section, 'commands')
      .join('\n')
      .replace(/\{posargs[^}]*\}/g, ''),
    deps: iniList(ini, section, 'deps'),
  }));
}

async function environmentsInToml({ has, read }: RepositoryFolder): Promise<ToxEnvironment[]> {
  const settings = has('tox.toml')
    ? settingsSchema.safeParse(parseToml(await read('tox.toml'))).data
    : pyprojectSchema.safeParse(parseToml(await read('pyproject.toml'))).data?.tool.tox;
  return Object.entries(settings?.env ?? {}).map(([name, { commands, deps }]) => ({
    name,
    isDefault: !!settings?.env_list.includes(name),
    script: commands.map((words) => words.map(shellQuote).join(' ')).join('\n'),
    deps,
  }));
}

export async function toxEnvironmentsOf(folder: RepositoryFolder): Promise<ToxEnvironment[]> {
  const all = folder.has('tox.ini')
    ? environmentsInIni(await folder.read('tox.ini'))
    : await environmentsInToml(folder);
  return all.filter(({ script }) => script !== '');
}
