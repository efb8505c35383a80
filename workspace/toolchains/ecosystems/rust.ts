import { basename, dirname } from 'node:path';
import { isWithin } from '../../../domain/paths.ts';
import type { ProjectCheck } from '../../../domain/verification/checks/project-check.ts';
import { simpleCommands } from '../../config/checks/shell.ts';
import { hasSideEffects, rewritesFiles, toolOf } from '../../config/checks/tools.ts';
import { inHome } from '../../sandbox/user-paths.ts';
import type { ProjectFolder, RepositoryFolder } from '../folder.ts';
import { checksThatApply, movedBy, type Toolchain } from '../toolchain.ts';

const hasOtherMembers = (manifest: string): boolean =>
  /^\[package\]/m.test(manifest) && /^members *=/m.test(manifest);
const hasDefaultMembers = (manifest: string): boolean => /^default-members *=/m.test(manifest);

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
    // `cargo test` builds only the default members.
    ['build', 'cargo build --workspace', hasOtherMembers(manifest) && hasDefaultMembers(manifest)],
  ]);
}

const isWorkspace = (manifest: string): boolean => /^\s*\[workspace[\].]/m.test(manifest);

/** The folder of Cargo.lock: the root of the workspace, or else the crate's own folder. */
async function lockFolderOf(folder: ProjectFolder): Promise<RepositoryFolder | undefined> {
  const crates = folder.upwards().filter(({ has }) => has('Cargo.toml'));
  for (const one of crates)
    if (one.has('Cargo.lock') || isWorkspace(await one.read('Cargo.toml'))) return one;
  return crates[0];
}

export const rust: Toolchain = {
  manifests: ['Cargo.toml'],
  async setup(folder) {
    const root = await lockFolderOf(folder);
    if (!root) return [];
    const names = ['Cargo.lock', 'Cargo.toml', 'rust-toolchain.toml', 'rust-toolchain'];
    return [
      {
        // If the project has no Cargo.lock, this creates the file. What set-up creates never lands.
        command: 'cargo fetch',
        folder: root.path,
        inputs: names.map(root.fromRoot),
        produces: null,
        requires: { program: 'cargo', install: 'Install Rust from https://rustup.rs.' },
      },
    ];
  },
  async test({ has, read }) {
    if (!has('Cargo.toml')) return null;
    const manifest = await read('Cargo.toml');
    // In a workspace whose root is a package, `cargo test` would test only that package.
    const testsAll = hasOtherMembers(manifest) && !hasDefaultMembers(manifest);
    return `cargo test ${testsAll ? '--workspace ' : ''}--no-fail-fast`;
  },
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
        // rustup downloads the toolchain that rust-toolchain.toml names.
        rustup: { ...movedBy('RUSTUP_HOME', '.rustup', { toolchains: 1 }), linked: ['settings.toml'] },
        ...(env.CARGO_TARGET_DIR && { cargo_target_dir: movedBy('CARGO_TARGET_DIR', nativeCache) }),
      },
    };
  },
  guard: {
    tests: [/tests\.rs/],
    config: [
      /Cargo\.toml|\.cargo\/config(?:\.toml)?/,
      /rust-toolchain(?:\.toml)?|\.?(?:clippy|rustfmt)\.toml|\.config\/nextest\.toml/,
    ],
  },
};
