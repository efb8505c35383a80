// Temporal's native code. Its own package has five platforms and the Rust source, 160 MB in all, so ralph does
// not depend on it. It ships the code for its four platforms compressed, and load-chunk.cjs unpacks one.
import { copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { brotliCompress, constants } from 'node:zlib';

export const BRIDGE = 'node_modules/@temporalio/core-bridge';
/** On Windows, ralph runs in WSL. */
const TARGETS = [
  'aarch64-apple-darwin',
  'x86_64-apple-darwin',
  'aarch64-unknown-linux-gnu',
  'x86_64-unknown-linux-gnu',
];
/** A higher quality takes many times as long, and saves little. */
const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };

const { version } = JSON.parse(readFileSync(`${BRIDGE}/package.json`, 'utf8'));
const nameOf = (target) => `temporal-${version}-${target}.node`;

/** An esbuild plugin that makes the SDK load its native code from dist/native. */
export const withPackedNativeCode = {
  name: 'with-packed-native-code',
  setup: (esbuild) =>
    esbuild.onResolve({ filter: /^\.\/releases\/.*\/index\.node$/ }, ({ path }) => ({
      path: `./native/${nameOf(basename(dirname(path)))}`,
      external: true,
    })),
};

export async function writeNativeCode() {
  for (const folder of ['.cache/compressed', 'dist/native']) mkdirSync(folder, { recursive: true });
  await Promise.all(
    TARGETS.map(async (target) => {
      const kept = `.cache/compressed/${nameOf(target)}.br`;
      if (!existsSync(kept)) {
        const code = readFileSync(`${BRIDGE}/releases/${target}/index.node`);
        writeFileSync(`${kept}.tmp`, await promisify(brotliCompress)(code, { params }));
        renameSync(`${kept}.tmp`, kept);
      }
      copyFileSync(kept, `dist/native/${basename(kept)}`);
    }),
  );
}
