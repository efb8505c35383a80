import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/sandbox.js';
import { scratchFolder } from './support/scratch.ts';

const node = (...args) =>
  execFileSync(process.execPath, args, { cwd: ROOT, env: {}, encoding: 'utf8' }).trim();

test('V8 accepts the bytecode of the build, and the bytecode holds every function', () => {
  const script = `
    const { bytecodeFile, compileChunk } = require('./dist/load-chunk.cjs');
    const chunk = fs.readdirSync('dist').find((name) => /^ralph-.*js$/.test(name));
    const lazy = new vm.Script(fs.readFileSync('dist/' + chunk, 'utf8') + ' ').createCachedData();
    [compileChunk('dist', chunk).cachedDataRejected, fs.statSync(bytecodeFile('dist', chunk)).size > lazy.length].join()`;
  expect(node('--print', script)).toBe('false,true');
});

test('ralph runs with missing or unusable bytecode, as on another version of Node', () => {
  const installed = scratchFolder({ 'package.json': '{ "version": "1.2.3", "description": "A copy" }' });
  const dist = join(installed, 'dist');
  for (const name of readdirSync(join(ROOT, 'dist')).filter((name) => /\.(?:c?js|json)$/.test(name)))
    cpSync(join(ROOT, 'dist', name), join(dist, name));
  expect(node(join(dist, 'ralph.js'), '--version')).toBe('1.2.3');

  cpSync(join(ROOT, 'dist/bytecode'), join(dist, 'bytecode'), {
    recursive: true,
    filter: (path) => !path.endsWith('.bin'),
  });
  const folder = join(dist, 'bytecode', readdirSync(join(dist, 'bytecode'))[0]);
  for (const name of readdirSync(dist)) writeFileSync(join(folder, `${name}.bin`), 'not bytecode');
  expect(node(join(dist, 'ralph.js'), '--version')).toBe('1.2.3');
});
