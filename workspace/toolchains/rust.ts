import { basename, dirname } from 'node:path';
import type { ProjectCheck } from '../../domain/verification/project-check.ts';
import { simpleCommands } from '../config/checks/shell.ts';
import { hasSideEffects, rewritesFiles, toolOf } from '../config/checks/tools.ts';
import { isWithin } from '../sandbox/redirect/paths.ts';
import { inHome } from '../sandbox/user-paths.ts';
import type { ProjectFolder } from './folder.ts';
import { checksThatApply, movedBy, type Toolchain } from './toolchain.ts';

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
  return checksThatApply([
    ['format', 'cargo fmt --all --check', true],
    ['lint', plain?.text ?? 'cargo clippy --all-targets', usesClippy],
    // In a workspace whose root is a package, `cargo test` builds only that package.
    ['build', 'cargo build --workspace', /^\[package\]/m.test(manifest) && /^members *=/m.test(manifest)],
  ]);
}

export const rust: Toolchain = {
  manifests: ['Cargo.toml'],
  setup(folder) {
    const root = folder.upwards().find(({ has }) => has('Cargo.lock'));
    return root
      ? [{ command: 'cargo fetch', folder: root.path, inputs: [root.fromRoot('Cargo.lock')], produces: null }]
      : [];
  },
  test: ({ has }) => (has('Cargo.toml') ? 'cargo test --no-fail-fast' : null),
  checks: rustChecks,
  build: ({ has }) => (has('Cargo.toml') ? 'cargo build' : null),
  sandbox({ env, work, nativeCache }) {
    // Cargo also reads `.cargo` in each folder above the project, and would apply the user's settings twice.
    const cargo = inHome(env.CARGO_HOME || '.cargo');
    const findsCargoSettings = basename(cargo) === '.cargo' && isWithin(dirname(cargo), work);
    return {
      caches: {
        [findsCargoSettings ? 'cargo' : 'cargo-with-settings']: {
          ...movedBy('CARGO_HOME', cargo, { 'registry/src': 2 }),
          shared: { program: 'cargo', folders: ['registry/cache', 'registry/index', 'git/db'] },
          linked: [
            'bin',
            'credentials',
            'credentials.toml',
            ...(findsCargoSettings ? [] : ['config', 'config.toml']),
          ],
        },
        ...(env.CARGO_TARGET_DIR && { cargo_target_dir: movedBy('CARGO_TARGET_DIR', nativeCache) }),
      },
    };
  },
  guard: { tests: [/tests\.rs/], config: [/Cargo\.toml|\.cargo\/config(?:\.toml)?/] },
};
