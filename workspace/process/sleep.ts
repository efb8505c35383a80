import * as z from 'zod';
import { JsonFile } from '../files.ts';
import type { Home } from '../store/home.ts';

const TICK_MS = 1000;
/** A longer gap between two ticks means that the machine slept. A busy machine causes shorter gaps. */
const SHORTEST_SLEEP_MS = 10_000;
const SLEEPS_KEPT = 200;
/** Node fires a timer with a longer delay immediately. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const sleepSchema = z.object({ from: z.number(), to: z.number() });
const sleepFileSchema = z.object({ version: z.literal(1), sleeps: z.array(sleepSchema) });
type Sleep = z.infer<typeof sleepSchema>;

/** Sorts the intervals and joins those that overlap, because every worker records the same sleep. */
function mergeSleeps(sleeps: readonly Sleep[]): Sleep[] {
  const merged: Sleep[] = [];
  for (const { from, to } of [...sleeps].sort((a, b) => a.from - b.from)) {
    const last = merged.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else merged.push({ from, to });
  }
  return merged.slice(-SLEEPS_KEPT);
}

/** Detects machine sleep as a gap in the wall clock, and stores it for the worker that may replace this one. */
class SleepWatcher {
  private readonly file: JsonFile<z.infer<typeof sleepFileSchema>>;
  private lastTick = Date.now();
  sleeps: Sleep[];

  constructor(home: Home) {
    this.file = new JsonFile(home.path('sleeps.json'), sleepFileSchema);
    this.sleeps = this.stored();
  }

  private stored(): Sleep[] {
    return this.file.read()?.sleeps ?? [];
  }

  tick(): void {
    const gap = { from: this.lastTick, to: Date.now() };
    this.lastTick = gap.to;
    if (gap.to - gap.from <= SHORTEST_SLEEP_MS) return;
    this.sleeps = mergeSleeps([...this.sleeps, gap]);
    try {
      this.file.write({ version: 1, sleeps: mergeSleeps([...this.stored(), gap]) });
    } catch {
      // An error in a timer would end the worker. With a full disk, the sleep is still recorded in memory.
    }
  }
}

let watcher: SleepWatcher | undefined;

/** Starts recording machine sleep. Call this once, when a worker starts. */
export function watchForSleep(home: Home): void {
  watcher = new SleepWatcher(home);
  setInterval(() => watcher?.tick(), TICK_MS).unref();
}

/** Milliseconds that the machine has slept since the `Date.now()` value `since`. Zero without `watchForSleep`. */
export function timeAsleepSince(since: number): number {
  if (!watcher) return 0;
  // After waking, the caller's timer may fire before the watcher's timer does.
  watcher.tick();
  return watcher.sleeps.reduce((sum, { from, to }) => sum + Math.max(0, to - Math.max(from, since)), 0);
}

/** Milliseconds since the `Date.now()` value `since`, without machine sleep. Compare timeouts with this. */
export function timeAwakeSince(since: number): number {
  const now = Date.now();
  return Math.max(0, now - since - timeAsleepSince(since));
}

/** Like `setTimeout`, but machine sleep does not count toward the delay. */
export function setAwakeTimeout(callback: () => void, delayMs: number): { restart(): void; clear(): void } {
  let since = Date.now();
  const check = (): void => {
    const remainingMs = delayMs - timeAwakeSince(since);
    if (remainingMs > 0) timer = setTimeout(check, Math.min(remainingMs, LONGEST_TIMER_MS));
    else callback();
  };
  let timer = setTimeout(check, Math.min(delayMs, LONGEST_TIMER_MS));
  return {
    restart() {
      since = Date.now();
    },
    clear: () => clearTimeout(timer),
  };
}
