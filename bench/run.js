// Usage: npm run bench [-- NAME...]

import { cpus } from 'node:os';
import { join } from 'node:path';
import { install } from '../scripts/install.js';
import { runIsolated } from '../test/support/isolation.js';
import { Sandbox } from '../test/support/sandbox.js';
import * as agent from './agent.js';
import * as checks from './checks.js';
import * as following from './following.js';
import * as interfaces from './interfaces.js';
import * as loop from './loop.js';
import * as parallel from './parallel.js';
import * as peers from './peers/index.js';
import * as pipeline from './pipeline.js';
import * as plans from './plans.js';
import * as resilience from './resilience.js';
import * as team from './team.js';
import * as views from './views.js';

const cases = {
  ...loop,
  ...checks,
  ...plans,
  ...resilience,
  ...pipeline,
  ...following,
  ...parallel,
  ...agent,
  ...views,
  ...interfaces,
  ...team,
  ...peers,
};
const named = process.argv.slice(2).filter((word) => word !== '--isolated');
const chosen = named.length > 0 ? named : Object.keys(cases);
const unknown = chosen.find((name) => !(name in cases));
if (unknown)
  throw new Error(`There is no benchmark ${unknown}. There are: ${Object.keys(cases).join(', ')}.`);

if (chosen.some((name) => name in peers) && !process.argv.includes('--isolated')) {
  install(join(import.meta.dirname, 'peers'));
  runIsolated([...process.argv, '--isolated']);
}

console.log(`Node ${process.version}, ${process.platform}, ${cpus().length} cores of ${cpus()[0].model}\n`);
console.log('| Case | Measured | Target | |\n|---|---|---|---|');
for (const name of chosen) {
  const sandbox = new Sandbox();
  try {
    for (const row of await cases[name](sandbox)) {
      console.log(
        `| ${row.name} | ${row.measured} | ${row.target ? `at ${row.least ? 'least' : 'most'} ${row.target} | ${row.met ? 'met' : 'missed'}` : '|'} |`,
      );
    }
  } finally {
    await sandbox.dispose();
  }
}
