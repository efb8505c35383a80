// Usage: npm run chaos [-- --kills N --seed N --parallel N --faults NAME,NAME]
// The seed fixes the choice of victims and delays; the moment that each kill meets still varies.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { temporalBinary, until } from '../support/sandbox.js';
import { FAULTS, KILLS, kill } from './faults.js';
import { Round } from './round.js';

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '200' },
    seed: { type: 'string', default: '1' },
    parallel: { type: 'string', default: '1' },
    faults: { type: 'string', default: Object.keys(FAULTS).join() },
    'own-mounts': { type: 'boolean' },
  },
});
process.env.RALPH_TEMPORAL_BIN = temporalBinary();

// A disk that may be filled is a small tmpfs, in a mount namespace that no other program sees.
const unshare = [['--mount'], ['--map-root-user', '--mount']].find(
  (flags) =>
    !values['own-mounts'] &&
    spawnSync('unshare', [...flags, 'mount', '-t', 'tmpfs', 'none', tmpdir()]).status === 0,
);
if (unshare)
  process.exit(
    spawnSync('unshare', [...unshare, ...process.argv, '--own-mounts'], { stdio: 'inherit' }).status ?? 1,
  );

const numbers = fc.sample(fc.noBias(fc.nat()), { seed: Number(values.seed), numRuns: 100_000 });
const random = (below) => numbers.pop() % below;
const ROOMY = tmpdir();
const ROUND_MS = 300_000;

/** Waits a random while or, every other time, for git to be at work on a landing. */
async function someMoment(round) {
  await sleep(random(1500));
  if (random(2) === 0) return 'at random';
  const before = round.project.note('landing');
  await until(() => round.project.note('landing') !== before || !round.cli, 'a landing', ROUND_MS);
  await sleep(random(30));
  return 'at a landing';
}

async function play(name, disturb, promises) {
  const round = new Round(ROOMY, values.parallel);
  const began = Date.now();
  const typist = setInterval(() => round.keepRunning(), 100);
  try {
    round.keepRunning();
    await disturb(round);
    await until(() => round.finished || round.gaveUp, 'the end of the run', ROUND_MS);
    clearInterval(typist);
    if (round.gaveUp) throw new Error('The run gave up.');
    await round.verify(promises);
  } catch (error) {
    console.error(
      `${name} failed; its files are in ${round.sandbox.dir}.\n${round.cli?.stdout ?? round.output}`,
    );
    round.cli?.child.kill('SIGKILL');
    await round.sandbox.ralph(['engine', 'stop']);
    throw error;
  }
  await round.dispose();
  console.log(`ok ${name} (${Math.round((Date.now() - began) / 1000)} s)`);
}

const tally = {};
let kills = 0;
for (let number = 1; kills < Number(values.kills); number++) {
  const killAtRandom = async (round) => {
    while (kills < Number(values.kills) && !round.finished && !round.gaveUp) {
      const moment = await someMoment(round);
      const roles = KILLS[random(KILLS.length)];
      if (round.finished || !kill(round, roles)) continue;
      kills++;
      for (const key of [moment, roles.join('+')]) tally[key] = (tally[key] ?? 0) + 1;
    }
  };
  await play(`kills, round ${number}`, killAtRandom, { agentsRunOnce: true });
}
console.log(`${kills} kills with seed ${values.seed}:`, tally);

for (const name of values.faults.split(',').filter(Boolean)) {
  const strike = async (round) => {
    await until(() => round.project.note('calls').split('\n').length > 1 + random(5));
    await someMoment(round);
    await FAULTS[name](round);
  };
  if (name !== 'full disk') await play(name, strike, { agentsRunOnce: /frozen|lock/.test(name) });
  else if (!values['own-mounts']) console.log('skipped full disk: no file system can be mounted here');
  else {
    const small = mkdtempSync(join(ROOMY, 'ralph-disk-'));
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=128m', 'none', small]);
    process.env.TMPDIR = small;
    await play(name, strike, { agentsRunOnce: false });
    process.env.TMPDIR = ROOMY;
    execFileSync('umount', ['--lazy', small]);
    rmdirSync(small);
  }
}
