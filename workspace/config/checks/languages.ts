// Finds the checks that a language's standard tools provide.
import type { CheckKind, ProjectCheck } from '../../../domain/verification/project-check.ts';
import type { ProjectFolder } from '../toolchain.ts';
import { simpleCommands } from './shell.ts';
import { hasSideEffects, rewritesFiles, toolOf } from './tools.ts';

type Offer = [kind: CheckKind, command: string, applies: boolean];

const offered = (offers: Offer[]): ProjectCheck[] =>
  offers.flatMap(([kind, command, applies]) => (applies ? { kind, command } : []));

const PYTHON_FILES = [
  'pyproject.toml',
  'setup.cfg',
  'tox.ini',
  'mypy.ini',
  '.mypy.ini',
  'ruff.toml',
  '.ruff.toml',
];

async function pythonChecks({ has, read, pythonRunner, ciSteps }: ProjectFolder): Promise<ProjectCheck[]> {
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
  return offered([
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
    command: pythonRunner ? `${pythonRunner} run ${command}` : command,
  }));
}

function goChecks({ has }: ProjectFolder): ProjectCheck[] {
  if (!has('go.mod')) return [];
  return offered([
    // gofmt exits with 0 even if it lists unformatted files.
    ['format', 'files=$(gofmt -l .) && ! echo "$files" | grep -v -e ^vendor/ -e ^$', true],
    ['lint', 'go vet ./...', true],
    ['lint', 'golangci-lint run', ['yml', 'yaml', 'toml', 'json'].some((type) => has(`.golangci.${type}`))],
    // Without -o, a module with a single program would get that program written into its folder. Stamping
    // the program with its commit can fail in a worktree, which Go does not recognise as a repository.
    ['build', 'go build -buildvcs=false -o /dev/null ./...', true],
  ]);
}

async function rustChecks({ has, read, ciSteps }: ProjectFolder): Promise<ProjectCheck[]> {
  if (!has('Cargo.toml')) return [];
  const manifest = await read('Cargo.toml');
  const inCi = (await ciSteps())
    .flatMap(({ script }) => simpleCommands(script))
    .filter((command) => toolOf(command) === 'cargo clippy');
  // CI's own command says which features are checked and whether warnings fail.
  const plain = inCi.find(
    (command) =>
      /^cargo clippy[\w\s=:,-]*$/.test(command.text) && !rewritesFiles(command) && !hasSideEffects(command),
  );
  const usesClippy =
    inCi.length > 0 || has('clippy.toml') || has('.clippy.toml') || manifest.includes('lints.clippy');
  return offered([
    ['format', 'cargo fmt --all --check', true],
    ['lint', plain?.text ?? 'cargo clippy --all-targets', usesClippy],
    // In a workspace whose root is a package, `cargo test` builds only that package.
    ['build', 'cargo build --workspace', /^\[package\]/m.test(manifest) && /^members *=/m.test(manifest)],
  ]);
}

export async function languageChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  return [...(await pythonChecks(folder)), ...goChecks(folder), ...(await rustChecks(folder))];
}
