// Makes ralph.vsix in the project's folder.
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { install } from '../scripts/install.js';

const here = import.meta.dirname;
const [root, staged] = [join(here, '..'), join(here, 'dist')];
install(here);
rmSync(staged, { recursive: true, force: true });
mkdirSync(staged);

const bundle = (entry, options) =>
  build({ entryPoints: [join(here, entry)], bundle: true, platform: 'node', target: 'node18', ...options });
await bundle('extension.ts', { outfile: join(staged, 'extension.cjs'), external: ['vscode'] });
await bundle('manifest.ts', { outfile: join(staged, 'manifest.mjs'), format: 'esm' });
const { manifest } = await import(join(staged, 'manifest.mjs'));
const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(staged, 'package.json'), JSON.stringify({ ...manifest, version }, null, 2));
writeFileSync(
  join(staged, 'README.md'),
  `${manifest.description} It needs the \`ralph\` command; see \`ralph help editors\`.\n`,
);
copyFileSync(join(here, 'icon.svg'), join(staged, 'icon.svg'));
copyFileSync(join(root, 'LICENSE'), join(staged, 'LICENSE'));
// zod is the only library in the extension's bundle.
writeFileSync(
  join(staged, 'THIRD-PARTY-LICENSES.txt'),
  `zod\n\n${readFileSync(join(root, 'node_modules/zod/LICENSE'), 'utf8')}`,
);

const { createVSIX } = await import('@vscode/vsce');
await createVSIX({
  cwd: staged,
  packagePath: join(root, 'ralph.vsix'),
  dependencies: false,
  allowMissingRepository: true,
});
