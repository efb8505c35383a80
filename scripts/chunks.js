// Writes esbuild's chunks to dist/ in the form that load-chunk.cjs reads.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { transform } from 'esbuild';
import { bytecodeFile, compileChunk } from './load-chunk.cjs';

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

function writeBytecode(chunk) {
  // By default V8 compiles a function only when it is first called. The bytecode records V8's flags, so the
  // default must be back before the bytecode is made.
  setFlagsFromString('--no-lazy');
  const script = compileChunk('dist', chunk);
  setFlagsFromString('--lazy');
  const file = bytecodeFile('dist', chunk);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, script.createCachedData());
}

/** Also writes `dist/NAME.js` for each of the entry points, which loads the entry point's chunk. */
export async function writeChunks({ outputFiles, metafile }, entryPoints) {
  mkdirSync('dist', { recursive: true });
  await Promise.all(
    outputFiles.map(async (file) => {
      if (!file.path.endsWith('.js')) return writeFileSync(file.path, file.contents);
      writeFileSync(file.path, await toScript(file.text));
      writeBytecode(basename(file.path));
    }),
  );
  copyFileSync('scripts/load-chunk.cjs', 'dist/load-chunk.cjs');
  // Node starts a CommonJS program sooner than an ES module.
  writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
  for (const [name, source] of Object.entries(entryPoints)) {
    const [chunk] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === source);
    writeFileSync(
      join('dist', `${name}.js`),
      `#!/usr/bin/env node\nrequire('./load-chunk.cjs').loadChunk('./${basename(chunk)}');\n`,
      { mode: 0o755 },
    );
  }
}
