// Writes esbuild's chunks to dist/ in the form that load-chunk.cjs reads.
import { cpSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { transform } from 'esbuild';

/**
 * The modules for which it matters when they load, so that their chunks are never deferred. The first adds signal
 * handlers, which commands remove. The second records the state of dist/.
 */
const LOADED_AT_ONCE = ['node_modules/when-exit/', 'worker/supervisor/installation.ts'];

function deferrableChunks({ outputs }) {
  const mustLoad = (input) => LOADED_AT_ONCE.some((path) => input.includes(path));
  return new Set(
    Object.entries(outputs)
      .filter(([, { entryPoint, inputs }]) => !entryPoint && !Object.keys(inputs).some(mustLoad))
      .map(([path]) => `./${basename(path)}`),
  );
}

/**
 * esbuild can split only ES modules into chunks, and Node accepts bytecode only for scripts. So each chunk is
 * converted to a script, which holds one CommonJS function.
 */
async function toScript(source, deferrable) {
  const { code } = await transform(source, {
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__moduleUrl' },
    minifyWhitespace: true,
    lineLimit: 200,
  });
  const body = code.replace(/\brequire\(\s*"([^"]+)"\s*\)/g, (call, name) =>
    deferrable.has(name) ? `require.deferred("${name}")` : call,
  );
  return `(function(module,require,__dirname,__moduleUrl){"use strict";${body}\n})`;
}

/** The file that loads an entry point's chunk: an ES module for `index`, and otherwise a program. */
function writeEntry(name, chunk, exports) {
  const load = `loadChunk('./${basename(chunk)}')`;
  if (name === 'index')
    writeFileSync(
      'dist/index.mjs',
      `import { loadChunk } from './load-chunk.cjs';\nexport const { ${exports.join(', ')} } = ${load};\n`,
    );
  else
    writeFileSync(join('dist', `${name}.js`), `#!/usr/bin/env node\nrequire('./load-chunk.cjs').${load};\n`, {
      mode: 0o755,
    });
}

export async function writeChunks({ outputFiles, metafile }, entryPoints) {
  cpSync('scripts/runtime', 'dist', { recursive: true });
  const deferrable = deferrableChunks(metafile);
  await Promise.all(
    outputFiles.map(async ({ path, text }) => writeFileSync(path, await toScript(text, deferrable))),
  );
  // Node starts a CommonJS program sooner than an ES module.
  writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
  for (const [name, source] of Object.entries(entryPoints)) {
    const [chunk, { exports }] = Object.entries(metafile.outputs).find(
      ([, { entryPoint }]) => entryPoint === source,
    );
    writeEntry(name, chunk, exports);
  }
}
