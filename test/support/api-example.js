import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './sandbox.js';

/** A wrong call must not compile. It would if the API's types had decayed to `any`. */
const MISUSE = `import { openCheckout, readStatus } from 'ralph';
// @ts-expect-error
openCheckout(1);
// @ts-expect-error
export const proof: number = (await readStatus(openCheckout(''), '')).tasks[0]!.proof;
`;

/** Compiles the example of docs/api.md strictly, in a project that has ralph installed. Returns the program's path. */
export function compileApiExample(folder) {
  const [, example] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/api.md'), 'utf8'));
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    skipLibCheck: false,
    module: 'NodeNext',
    target: 'ES2022',
    typeRoots: [join(ROOT, 'node_modules/@types')],
  };
  const files = { 'example.mts': example, 'misuse.mts': MISUSE };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ compilerOptions, files: Object.keys(files) }),
  );
  execFileSync(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], {
    cwd: folder,
    stdio: ['ignore', 2, 2],
  });
  return join(folder, 'example.mjs');
}
