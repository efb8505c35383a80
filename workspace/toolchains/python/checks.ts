import type { ProjectCheck } from '../../../domain/verification/project-check.ts';
import type { ProjectFolder } from '../folder.ts';
import { checksThatApply } from '../toolchain.ts';

const PYTHON_FILES = [
  'pyproject.toml',
  'setup.cfg',
  'tox.ini',
  'mypy.ini',
  '.mypy.ini',
  'ruff.toml',
  '.ruff.toml',
];

export async function pythonChecks(
  { has, read, ciSteps }: ProjectFolder,
  runPrefix: string,
): Promise<ProjectCheck[]> {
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
  return checksThatApply([
    ['format', 'ruff format --check .', ruffFormats],
    ['format', 'black --check .', !ruffFormats && (section('black') || hook('black'))],
    // Without --no-fix, `fix = true` in the project's settings would make ruff rewrite files.
    ['lint', 'ruff check --no-fix .', ruff],
    // flake8 does not skip ignored folders, so it would check the packages in a virtualenv.
    ['lint', 'flake8 --extend-exclude=.venv,venv', section('flake8') || has('.flake8') || hook('flake8')],
    ['typecheck', `mypy${mypyTarget}`, mypySettings !== undefined],
    ['typecheck', 'pyright', section('pyright') || has('pyrightconfig.json')],
  ]).map(({ kind, command }) => ({
    kind,
    command: runPrefix + command,
  }));
}
