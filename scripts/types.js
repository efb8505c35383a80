// Writes the type declarations of the public API. They leave out what is marked @internal, so that a user
// needs no types from a bundled library.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { promisify } from 'node:util';

export async function writeTypes() {
  await promisify(execFile)(process.execPath, [
    'node_modules/typescript/bin/tsc',
    '--project',
    'tsconfig.types.json',
  ]);
  writeFileSync(
    'dist/index.d.mts',
    `/// <reference types="node" />\nexport * from './types/client/index.js';\n`,
  );
}
