import { posix } from 'node:path';
import { shellQuote } from '../../../../domain/text.ts';
import type { ProjectCheck } from '../../../../domain/verification/checks/project-check.ts';
import type { ProjectFolder } from '../../folder.ts';
import { checksThatApply } from '../../toolchain.ts';

const PYTHON_FILES = [
  'pyproject.toml',
  'setup.cfg',
  'tox.ini',
  'mypy.ini',
  '.mypy.ini',
  'ruff.toml',
  '.ruff.toml',
];

/** The submodules below a folder. Their code belongs to other projects, but ruff, black and flake8 would check it. */
async function submodulesIn(folder: ProjectFolder): Promise<string[]> {
  const settings = (await folder.upwards().at(-1)?.read('.gitmodules')) ?? '';
  return [...settings.matchAll(/^\s*path *= *([\w./-]+)\s*$/gm)]
    .map(([, path = '']) => posix.relative(folder.path, path))
    .filter((path) => !path.startsWith('..'));
}

/** Each of black's options replaces the project's setting of that name, so this uses one that is not set. */
function blackTarget({ path }: ProjectFolder, submodules: string[], settings: string): string {
  const own = /^\[tool\.black\]([\s\S]*?)(?=^\[|(?![\s\S]))/m.exec(settings)?.[1] ?? '';
  const option = ['extend', 'force'].find((name) => !new RegExp(`^\\s*${name}[-_]exclude\\b`, 'm').test(own));
  if (submodules.length === 0 || !option) return '.';
  // black matches paths from the folder that has its settings, or else from the repository's root.
  const paths = submodules.map((submodule) => (own ? submodule : posix.join(path, submodule)));
  return `--${option}-exclude ${shellQuote(`^/(${paths.join('|').replaceAll('.', '\\.')})/`)} .`;
}

export async function pythonChecks(folder: ProjectFolder, runPrefix: string): Promise<ProjectCheck[]> {
  const { has, read, ciSteps } = folder;
  if (![...PYTHON_FILES, 'setup.py', 'requirements.txt', '.flake8', 'pyrightconfig.json'].some(has))
    return [];
  const settings = (await Promise.all([...PYTHON_FILES, '.pre-commit-config.yaml'].map(read))).join('\n');
  const section = (tool: string): boolean => new RegExp(`^\\[(?:tool[.:])?${tool}[\\].]`, 'm').test(settings);
  const hook = (id: string): boolean => new RegExp(`\\bid: *(?:${id}) *$`, 'm').test(settings);
  const ruff = section('ruff') || has('ruff.toml') || has('.ruff.toml') || hook('ruff|ruff-check');
  const ruffFormats =
    section('(?:ruff\\.)?format') ||
    hook('ruff-format') ||
    (ruff &&
      [settings, ...(await ciSteps()).map(({ script }) => script)].some((text) =>
        text.includes('ruff format'),
      ));
  const mypySettings = /^\[(?:tool\.)?mypy\]([\s\S]*?)(?=^\[|(?![\s\S]))/m.exec(settings)?.[1];
  const mypyTarget = /^(?:files|packages|modules) *=/m.test(mypySettings ?? '')
    ? ''
    : has('src')
      ? ' src'
      : ' .';
  const submodules = await submodulesIn(folder);
  // Unlike --exclude, this adds to the project's own list, and both of ruff's commands take it.
  const ruffTarget =
    submodules.length > 0 ? `--config "extend-exclude=[${submodules.map((path) => `'${path}'`)}]" .` : '.';
  return checksThatApply([
    ['format', `ruff format --check ${ruffTarget}`, ruffFormats],
    [
      'format',
      `black --check ${blackTarget(folder, submodules, settings)}`,
      !ruffFormats && (section('black') || hook('black')),
    ],
    // Without --no-fix, `fix = true` in the project's settings would make ruff rewrite files.
    ['lint', `ruff check --no-fix ${ruffTarget}`, ruff],
    // flake8 does not skip ignored folders, so it would check the packages in a virtualenv.
    [
      'lint',
      `flake8 --extend-exclude=${['.venv', 'venv', ...submodules]}`,
      section('flake8') || has('.flake8') || hook('flake8'),
    ],
    ['typecheck', `mypy${mypyTarget}`, mypySettings !== undefined],
    ['typecheck', 'pyright', section('pyright') || has('pyrightconfig.json')],
  ]).map(({ kind, command }) => ({
    kind,
    command: runPrefix + command,
  }));
}
