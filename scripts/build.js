import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });

// Libraries are bundled because loading them file by file costs more than `ralph status` itself.
const { metafile } = await build({
  entryPoints: { ralph: 'client/cli/main.ts', daemon: 'worker/daemon.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  external: ['@temporalio/*'],
  minifyWhitespace: true,
  lineLimit: 200,
  metafile: true,
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
});
chmodSync('dist/ralph.js', 0o755);

const packages = new Set(
  Object.keys(metafile.inputs).flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []),
);
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8') : ''}`;
});
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(72)}\n`));

// Written last: scripts/ready.js takes this file as the sign of a finished build.
const { code } = await bundleWorkflowCode({
  workflowsPath: resolve('workflows/index.ts'),
  logger: new DefaultLogger('ERROR'),
});
writeFileSync('dist/workflows.cjs', code);
