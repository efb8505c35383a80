import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { variablesInHome } from '../../../workspace/secrets/home.ts';
import { scratchFolder } from '../../support/scratch.ts';

test("the literal values in the user's shell files are read, and computed ones are not", () => {
  const home = scratchFolder();
  writeFileSync(join(home, '.env'), 'A=one\r\n');
  writeFileSync(
    join(home, '.zshrc'),
    `export B="two words"\n# export C='three'\nexport D=$(pass show d)\nE="$HOME/e"\nset -gx F four\n`,
  );

  expect(Object.fromEntries(variablesInHome(home))).toEqual({
    A: 'one',
    B: 'two words',
    C: 'three',
    F: 'four',
  });
});
