// Usage: npm run bench [-- NAME...]
import { cpus } from 'node:os';
import { Sandbox } from '../test/support/sandbox.js';
import * as loop from './loop.js';
import * as night from './night.js';
import * as pipeline from './pipeline.js';
import * as plans from './plans.js';

const cases = { ...loop, ...plans, ...night, ...pipeline };
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(cases);
const unknown = chosen.find((name) => !(name in cases));
if (unknown)
  throw new Error(`There is no benchmark ${unknown}. There are: ${Object.keys(cases).join(', ')}.`);

console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log('| Case | Measured | Target | |\n|---|---|---|---|');
for (const name of chosen) {
  const sandbox = new Sandbox();
  try {
    for (const row of await cases[name](sandbox)) {
      console.log(
        `| ${row.name} | ${row.measured} | at most ${row.target} | ${row.met ? 'met' : 'missed'} |`,
      );
    }
  } finally {
    await sandbox.dispose();
  }
}
