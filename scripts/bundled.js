// Says what is in the bundle: licence notices for people, and a lockfile for `npm audit` and other scanners.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { BRIDGE } from './native.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const LOCKED = JSON.parse(read('package-lock.json')).packages;

/** The packages that these source files belong to, one for each name and version. */
function packagesOf(files) {
  const folders = new Set(
    files.flatMap((file) => /node_modules\/(?:.*\/node_modules\/)?(?:@[^/]+\/)?[^/]+/.exec(file) ?? []),
  );
  const packages = [...folders]
    .sort()
    .map((folder) => ({ ...JSON.parse(read(folder, 'package.json')), folder }));
  return [...new Map(packages.map((one) => [`${one.name}@${one.version}`, one])).values()];
}

function noticeOf({ name, version, license, author, folder }) {
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(?:licen[cs]e|copying|notice|third-?party)/i.test(entry.name))
    .map((entry) => read(folder, entry.name));
  if (texts.length === 0) {
    // Some packages name their licence, but do not include its text.
    const by = author ? ` Its author is ${author.name ?? author}.` : '';
    texts.push(`This package has no licence file.${by}`, read(`scripts/licenses/${license}.txt`));
  }
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

function nativeNotice() {
  const crates = parse(read(BRIDGE, 'Cargo.lock')).package.filter(({ source }) => source);
  return [
    "Temporal's native code (dist/native)",
    read(BRIDGE, 'sdk-core/LICENSE.txt'),
    "Temporal builds it from some of the Rust crates below, and ships no notices for them. Each crate's licence is at https://crates.io/crates/NAME/VERSION.",
    crates.map(({ name, version }) => `${name} ${version}`).join('\n'),
  ].join('\n\n');
}

export function writeNotices(files) {
  const notices = [
    ...packagesOf(files).map(noticeOf),
    nativeNotice(),
    ...['tree-sitter', 'dependencies'].map((name) => read(`scripts/licenses/${name}.txt`)),
  ];
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(72)}\n`));
}

/** Writes dist/bundled, a project that depends on exactly the bundled packages and is never installed. */
export function writeLockfile(files) {
  const manifest = { name: 'ralph-bundled', private: true, dependencies: {} };
  const packages = { '': manifest };
  for (const { name, version, license, folder } of packagesOf(files)) {
    // A second version of a package needs an alias.
    const alias = name in manifest.dependencies ? `${name}-${version}` : name;
    manifest.dependencies[alias] = alias === name ? version : `npm:${name}@${version}`;
    packages[`node_modules/${alias}`] = { name, version, license, integrity: LOCKED[folder].integrity };
  }
  const write = (file, value) => writeFileSync(`dist/bundled/${file}`, `${JSON.stringify(value, null, 2)}\n`);
  mkdirSync('dist/bundled');
  write('package.json', manifest);
  write('package-lock.json', { name: manifest.name, lockfileVersion: 3, packages });
  writeFileSync('dist/bundled/Cargo.lock', read(BRIDGE, 'Cargo.lock'));
}
