import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Home } from '../../../workspace/store/home.ts';
import { scratchFolder } from '../../support/scratch.ts';

const HOUR = 3_600_000;
const scratchHome = () => new Home({ RALPH_HOME: scratchFolder() });
/** The wall clock moves on while no timer fires. */
const sleepFor = (ms) => vi.setSystemTime(Date.now() + ms);

/** Loads the module again, as a new worker process would. */
async function startWorker(home) {
  vi.resetModules();
  const sleep = await import('../../../workspace/process/sleep.ts');
  if (home) sleep.watchForSleep(home);
  return sleep;
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a sleep is known before the first tick after waking, and a short delay is no sleep', async () => {
  const { timeAsleepSince, timeAwakeSince } = await startWorker(scratchHome());
  const began = Date.now();
  sleepFor(4000);
  vi.advanceTimersByTime(60_000);
  sleepFor(HOUR);
  expect([timeAsleepSince(began), timeAwakeSince(began)]).toEqual([HOUR, 64_000]);
  expect([timeAsleepSince(Date.now() - 500), timeAsleepSince(Date.now())]).toEqual([500, 0]);
});

test('a process that does not watch for sleep knows of none', async () => {
  const { timeAsleepSince } = await startWorker(null);
  sleepFor(HOUR);
  expect(timeAsleepSince(0)).toBe(0);
});

test('a new worker counts once the sleep that two earlier workers recorded', async () => {
  const home = scratchHome();
  const workers = [await startWorker(home), await startWorker(home)];
  sleepFor(HOUR);
  for (const worker of workers) worker.timeAsleepSince(0);
  expect((await startWorker(home)).timeAsleepSince(0)).toBe(HOUR);
});

test('the file keeps only the latest sleeps', async () => {
  const home = scratchHome();
  await startWorker(home);
  for (let night = 0; night < 210; night++) {
    sleepFor(HOUR);
    vi.advanceTimersByTime(2000);
  }
  expect(JSON.parse(readFileSync(home.path('sleeps.json'), 'utf8')).sleeps).toHaveLength(200);
});

test('a timeout waits for its delay in waking time, counted from its last restart', async () => {
  const { setAwakeTimeout } = await startWorker(scratchHome());
  const fired = vi.fn();
  const timeout = setAwakeTimeout(fired, 60_000);
  vi.advanceTimersByTime(30_000);
  timeout.restart();
  sleepFor(HOUR);
  vi.advanceTimersByTime(58_000);
  expect(fired).not.toHaveBeenCalled();
  vi.advanceTimersByTime(4000);
  expect(fired).toHaveBeenCalledOnce();
});

test('a supervised process is neither timed out nor idle after a sleep', async () => {
  vi.useRealTimers();
  vi.useFakeTimers({ toFake: ['Date'] });
  await startWorker(scratchHome());
  const { supervise, shell } = await import('../../../workspace/process/supervise.ts');
  const { DetachedStep } = await import('../../../workspace/process/step.ts');
  const cwd = scratchFolder();
  let polls = 0;
  const follow = () => {
    if (++polls === 2) sleepFor(HOUR);
    if (polls === 4) writeFileSync(join(cwd, 'go'), '');
    return { silenceMs: 60_000, means: 'idle' as const };
  };
  const end = await supervise(
    new DetachedStep(cwd, 'check'),
    { argv: shell('until [ -f go ]; do sleep 0.05; done'), cwd, stdout: join(cwd, 'log') },
    { signal: new AbortController().signal, timeoutMs: 60_000, follow },
  );
  expect(end).toEqual({ how: 'exited', exitCode: 0, durationMs: 0 });
});
