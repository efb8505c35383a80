import { copyFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { rgPath } from '@vscode/ripgrep';
import { build } from 'esbuild';
import { writeChunks } from './chunks.js';

rmSync('dist', { recursive: true, force: true });

/**
 * On load, the Temporal worker resolves a file that only its workflow bundler needs and that the bundle does
 * not contain. This plugin removes the lookup.
 */
const withoutBundlerPath = {
  name: 'without-bundler-path',
  setup: (esbuild) =>
    esbuild.onLoad({ filter: /@temporalio\/worker\/lib\/worker\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(
        /require\.resolve\(('\.\/workflow-log-interceptor')\)/,
        '$1',
      ),
    })),
};

/** The SDK starts its workflow thread from a file next to its own, which is an entry point of this bundle. */
const withWorkflowThread = {
  name: 'with-workflow-thread',
  setup: (esbuild) =>
    esbuild.onLoad({ filter: /@temporalio\/worker\/lib\/workflow\/threaded-vm\.js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(
        "require.resolve('./workflow-worker-thread')",
        "__dirname + '/workflow-thread.js'",
      ),
    })),
};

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
  'workflow-thread': 'node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js',
  'acp-bridge': 'activities/agents/providers/acp-bridge.ts',
};
// Bundle every library, because loading them file by file would take most of each command's time.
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
  loader: { '.node': 'copy' },
  // The first three are needed only to bundle workflows, which this script does below. The Windows binary is
  // not needed, because on Windows ralph runs in WSL.
  external: ['webpack', 'memfs', 'unionfs', '*-windows-msvc/index.node'],
  plugins: [withoutBundlerPath, withWorkflowThread, withOwnZod],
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
copyFileSync(rgPath, 'dist/rg');
cpSync('workspace/test-results/reporters', 'dist/reporters', { recursive: true });
cpSync('workspace/toolchains/python/installer', 'dist/python-installer', { recursive: true });
const PARSERS = 'node_modules/@vscode/tree-sitter-wasm';
mkdirSync('dist/tree-sitter');
copyFileSync(`${PARSERS}/wasm/tree-sitter.js`, 'dist/tree-sitter/tree-sitter.cjs');
for (const file of readdirSync(`${PARSERS}/wasm`))
  if (/^tree-sitter(?:-(?:javascript|typescript|tsx|python|go|rust|java))?\.wasm$/.test(file))
    copyFileSync(`${PARSERS}/wasm/${file}`, `dist/tree-sitter/${file}`);

const packages = new Set(
  [
    ...Object.keys({ ...bundle.metafile.inputs, ...page.metafile.inputs }),
    PARSERS,
    'node_modules/@vscode/ripgrep',
  ].flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(72)}\n`));

const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('workflows/index.ts'),
  workflowInterceptorModules: [resolve('workflows/shared/interceptors.ts')],
  logger: new DefaultLogger('ERROR'),
});
if (code.includes('node_modules/zod/'))
  throw new Error(
    'Workflow code imports zod, which every workflow would have to load. Import only types from it.',
  );
// The worker requires a source map and decodes it at every start, so give it an empty one. The code is
// readable without it.
const emptyMap = btoa(
  JSON.stringify({ version: 3, file: 'workflows.cjs', sources: [], names: [], mappings: '' }),
);
writeFileSync('dist/workflows.cjs', code.replace(/(?<=\/\/# sourceMappingURL=data:[^,]*,)[^,]*$/, emptyMap));

// A worker uses this list to notice an upgrade. Missing bytecode does no harm, so it is not listed.
// The list is written last, so it also marks a finished build.
const built = readdirSync('dist', { recursive: true }).filter(
  (name) => !/^(?:dashboard|bytecode)/.test(name),
);
writeFileSync('dist/manifest.json', JSON.stringify(built));
