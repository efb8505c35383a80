// The scripted agent of `ralph demo`. It copies prepared files; no model is involved.
import { cpSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const SCRIPT = {
  T1: ['Writing src/subtotal.js and its tests.', 'Done.'],
  T2: ['Writing src/discount.js and its tests.', 'Done. All tests pass!'],
  'T2-repair': ['My prompt shows a failing test: I never rounded to whole cents.', 'Fixed.'],
  T3: ['Writing src/receipt.js and its tests.', 'Done.'],
};

// The repair happens only if ralph really did pass the failure on.
const sawFailure = readFileSync(0, 'utf8').includes('rounds to whole cents');
const scene = `${process.env.RALPH_TASK_ID}${sawFailure ? '-repair' : ''}`;

for (const line of SCRIPT[scene]) {
  console.log(line);
  await sleep(600);
}
cpSync(new URL(`script/${scene}`, import.meta.url), '.', { recursive: true });
