// Reads what pyproject.toml, setup.cfg and setup.py declare.
import { parse } from 'smol-toml';
import * as z from 'zod';
import type { RepositoryFolder } from '../../folder.ts';

/** A part of the file that is missing or has an unexpected form is read as undefined. */
const table = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).optional().catch(undefined);
const byName = <Schema extends z.ZodType>(schema: Schema) => z.record(z.string(), schema).catch({});
const text = z.string().optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const texts = z.array(z.string()).catch([]);
const groupItems = z.array(z.union([z.string(), z.object({ 'include-group': z.string() })])).catch([]);
const poetryDependencies = byName(
  z.object({ optional: flag, python: text, markers: text, platform: text }).catch({}),
);
const versionFile = table({ 'version-file': text, version_file: text, write_to: text });

const pyprojectSchema = z.object({
  'build-system': table({ requires: texts, 'build-backend': text }),
  project: table({
    name: text,
    version: text,
    'requires-python': text,
    dynamic: texts,
    dependencies: texts,
    'optional-dependencies': byName(texts),
    scripts: byName(z.string()),
    'entry-points': byName(byName(z.string())),
  }),
  'dependency-groups': byName(groupItems),
  tool: table({
    uv: table({
      managed: flag,
      package: flag,
      workspace: table({ members: texts, exclude: texts }),
      'dev-dependencies': texts,
      'default-groups': z
        .union([z.literal('all'), z.array(z.string())])
        .optional()
        .catch(undefined),
      conflicts: z.array(z.array(z.object({ extra: text, group: text }))).catch([]),
    }),
    poetry: table({
      name: text,
      version: text,
      'package-mode': flag,
      packages: z.array(z.unknown()).catch([]),
      scripts: byName(z.string()),
      dependencies: poetryDependencies,
      'dev-dependencies': poetryDependencies,
      group: byName(z.object({ optional: flag, dependencies: poetryDependencies })),
      extras: byName(texts),
    }),
    pdm: table({ 'dev-dependencies': byName(texts) }),
    hatch: table({
      build: table({ hooks: table({ vcs: versionFile }) }),
      envs: byName(z.object({ dependencies: texts, 'extra-dependencies': texts, features: texts })),
    }),
    setuptools_scm: versionFile,
    setuptools: table({ dynamic: table({ 'optional-dependencies': byName(z.unknown()) }) }),
  }),
});

export type Pyproject = z.infer<typeof pyprojectSchema>;

/** Reads a TOML file. The installer reports a file that is not valid, so here that file counts as empty. */
export function parseToml(source: string): unknown {
  try {
    return parse(source.trim());
  } catch {
    return {};
  }
}

/** The value of a key in one section of an INI file, as a list of its lines. */
export function iniList(source: string, section: string, key: string): string[] {
  return iniSection(source, section)[key] ?? [];
}

function iniSection(source: string, section: string): Record<string, string[]> {
  const body = source.split(/^(?=\[)/m).find((part) => part.startsWith(`[${section}]`)) ?? '';
  return Object.fromEntries(
    [...body.matchAll(/^([\w.-]+) *=(.*(?:\r?\n(?:[ \t#].*)?(?=\r?\n|$))*)/gm)].map(([, key, value = '']) => [
      key,
      value.split('\n').flatMap((line) => line.replace(/(?:^|\s)#.*/, '').trim() || []),
    ]),
  );
}

/** One Python package or application of the repository. */
export interface PythonPackage {
  folder: RepositoryFolder;
  pyproject: Pyproject;
  /** The text of setup.py and setup.cfg. */
  setupFiles: string;
  /** The requirements of each extra. The list is empty if only a build can tell them. */
  extras: Record<string, string[]>;
  /** The requirements of each dependency group, in any tool's table. */
  groups: Record<string, string[]>;
}

/** Poetry has its own syntax for versions, so only the names are taken. A conditional dependency is left out. */
export function poetryNames(dependencies: z.infer<typeof poetryDependencies> = {}): string[] {
  return Object.entries(dependencies).flatMap(([name, conditions]) =>
    name === 'python' || Object.values(conditions).some(Boolean) ? [] : name,
  );
}

function groupsOf({ 'dependency-groups': standard, tool }: Pyproject): Record<string, string[]> {
  const expand = (name: string, seen: string[]): string[] =>
    (seen.includes(name) ? [] : (standard[name] ?? [])).flatMap((item) =>
      typeof item === 'string' ? item : expand(item['include-group'], [...seen, name]),
    );
  const groups: Record<string, string[]> = {};
  const add = (name: string, requirements: string[] = []): void => {
    if (requirements.length > 0) groups[name] = [...(groups[name] ?? []), ...requirements];
  };
  for (const name of Object.keys(standard)) add(name, expand(name, []));
  add('dev', tool?.uv?.['dev-dependencies']);
  add('dev', poetryNames(tool?.poetry?.['dev-dependencies']));
  for (const [name, group] of Object.entries(tool?.poetry?.group ?? {}))
    add(name, poetryNames(group.dependencies));
  for (const [name, requirements] of Object.entries(tool?.pdm?.['dev-dependencies'] ?? {}))
    add(name, requirements);
  return groups;
}

/** setup.py is a program, so every key of a dictionary or of an assignment to one is taken for a possible extra. */
function extrasInSetupScript(script: string): Record<string, string[]> {
  if (!script.includes('extras_require')) return {};
  const keys = script.matchAll(/(?:["']([\w-]+)["']\s*(?::|\]\s*=)|\b(tests?|testing|dev)=)\s*(\[[^\]]*)?/g);
  return Object.fromEntries(
    [...keys].map(([, quoted, bare, list = '']) => [quoted ?? bare, list.match(/(?<=["'])\w[^"']*/g) ?? []]),
  );
}

export async function readPythonPackage(folder: RepositoryFolder): Promise<PythonPackage> {
  const [toml = '', script = '', config = ''] = await Promise.all(
    ['pyproject.toml', 'setup.py', 'setup.cfg'].map(folder.read),
  );
  const pyproject = pyprojectSchema.parse(parseToml(toml));
  const { project, tool } = pyproject;
  const dynamic = Object.keys(tool?.setuptools?.dynamic?.['optional-dependencies'] ?? {});
  return {
    folder,
    pyproject,
    setupFiles: `${script}\n${config}`,
    extras: {
      ...extrasInSetupScript(script),
      ...iniSection(config, 'options.extras_require'),
      ...Object.fromEntries(dynamic.map((name) => [name, []])),
      ...tool?.poetry?.extras,
      ...project?.['optional-dependencies'],
    },
    groups: groupsOf(pyproject),
  };
}
