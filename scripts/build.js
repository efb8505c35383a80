import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { writeLockfile, writeNotices } from './bundled.js';
import { writeChunks } from './chunks.js';
import { withPackedNativeCode, writeNativeCode } from './native.js';
import { writeTypes } from './types.js';

for (const folder of ['dist', '.cache/bytecode']) rmSync(folder, { recursive: true, force: true });
const inBackground = Promise.all([writeNativeCode(), writeTypes()]);

/**
 * Some libraries import all of zod. This plugin gives ralph's code a separate copy, so that commands load
 * only the parts of zod that ralph uses.
 */
const withOwnZod = {
  name: 'with-own-zod',
  setup(esbuild) {
    const copyOf = (path) => ({ path: relative('node_modules', path), namespace: 'own', sideEffects: false });
    esbuild.onResolve({ filter: /^zod$/ }, ({ importer }) =>
      relative('.', importer).startsWith('node_modules/') ? undefined : copyOf('node_modules/zod/index.js'),
    );
    esbuild.onResolve({ filter: /./, namespace: 'own' }, ({ path, importer }) =>
      copyOf(join('node_modules', importer, '..', path)),
    );
    esbuild.onLoad({ filter: /./, namespace: 'own' }, ({ path }) => ({
      contents: readFileSync(join('node_modules', path)),
    }));
  },
};

const entryPoints = {
  ralph: 'client/cli/main.ts',
  daemon: 'client/daemon.ts',
  index: 'client/index.ts',
  'acp-bridge': 'activities/agents/providers/acp/bridge.ts',
  // The SDK looks for these two files next to its own code.
  'workflow-worker-thread': 'node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js',
  'workflow-log-interceptor': 'node_modules/@temporalio/worker/lib/workflow-log-interceptor.js',
};
// Bundle the libraries, because loading them file by file would take most of each command's time.
const bundle = await build({
  entryPoints,
  entryNames: '[name]-[hash]',
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  external: [
    // Only bundling workflows needs these, which this script does below.
    ...['webpack', 'memfs', 'unionfs'],
    // npm installs this one with the native code for the user's platform.
    '@napi-rs/keyring',
  ],
  plugins: [withPackedNativeCode, withOwnZod],
  minifyWhitespace: true,
  metafile: true,
  write: false,
});
await writeChunks(bundle, entryPoints);
const page = await build({
  entryPoints: { app: 'client/dashboard/page/main.tsx' },
  outdir: 'dist/dashboard',
  tsconfig: 'client/dashboard/page/tsconfig.json',
  bundle: true,
  minify: true,
  metafile: true,
});
copyFileSync('node_modules/source-map/lib/mappings.wasm', 'dist/mappings.wasm');
cpSync('workspace/test-results/reporters', 'dist/reporters', { recursive: true });
cpSync('workspace/toolchains/ecosystems/python/installer', 'dist/python-installer', { recursive: true });
const PARSERS = 'node_modules/@vscode/tree-sitter-wasm';
mkdirSync('dist/tree-sitter');
copyFileSync(`${PARSERS}/wasm/tree-sitter.js`, 'dist/tree-sitter/tree-sitter.cjs');
for (const file of readdirSync(`${PARSERS}/wasm`))
  if (/^tree-sitter(?:-(?:javascript|typescript|tsx|python|go|rust|java))?\.wasm$/.test(file))
    copyFileSync(`${PARSERS}/wasm/${file}`, `dist/tree-sitter/${file}`);

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('workflows/index.ts'),
  workflowInterceptorModules: [resolve('workflows/shared/interceptors.ts')],
  logger: new DefaultLogger('ERROR'),
});
if (code.includes('node_modules/zod/'))
  throw new Error(
    'Workflow code imports zod, which every workflow would have to load. Import only types from it.',
  );
// The code ends with a source map. The worker requires one and decodes it at every start, so give it an empty
// one. The code is readable without it.
const mapStart = code.lastIndexOf(',') + 1;
const emptyMap = { version: 3, file: 'workflows.cjs', sources: [], names: [], mappings: '' };
writeFileSync('dist/workflows.cjs', code.slice(0, mapStart) + btoa(JSON.stringify(emptyMap)));

const bundledFiles = [
  ...Object.keys({ ...bundle.metafile.inputs, ...page.metafile.inputs }),
  ...JSON.parse(Buffer.from(code.slice(mapStart), 'base64')).sources,
  PARSERS,
];
// The two bundlers add helper functions of their own to the code.
writeNotices([...bundledFiles, 'node_modules/esbuild', 'node_modules/webpack']);
writeLockfile(bundledFiles);
await inBackground;

// A worker uses this list to notice an upgrade. It leaves out the folders that no worker reads.
// The list is written last, so it also marks a finished build.
const built = readdirSync('dist', { recursive: true }).filter(
  (name) => !/^(?:dashboard|types|bundled)\b/.test(name),
);
writeFileSync('dist/manifest.json', JSON.stringify(built));
