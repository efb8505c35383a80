// Writes esbuild's chunks to dist/ in the form that load-chunk.cjs reads.
import { cpSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { transform } from 'esbuild';

/**
 * esbuild can split only ES modules into chunks, and Node accepts bytecode only for scripts. So each chunk is
 * converted to a script, which holds one CommonJS function.
 */
async function toScript(source) {
  const { code } = await transform(source, {
    format: 'cjs',
    target: 'node20',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__moduleUrl' },
    minifyWhitespace: true,
    lineLimit: 200,
  });
  return `(function(module,require,__dirname,__moduleUrl){"use strict";${code}\n})`;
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
  await Promise.all(outputFiles.map(async ({ path, text }) => writeFileSync(path, await toScript(text))));
  // Node starts a CommonJS program sooner than an ES module.
  writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
  for (const [name, source] of Object.entries(entryPoints)) {
    const [chunk, { exports }] = Object.entries(metafile.outputs).find(
      ([, { entryPoint }]) => entryPoint === source,
    );
    writeEntry(name, chunk, exports);
  }
}
