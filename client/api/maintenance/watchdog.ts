import { existsSync } from 'node:fs';
import { RunContext, type SlotContext } from '../../../activities/context.ts';
import { saveUnlandedWork } from '../../../activities/worktrees/capture/index.ts';
import { stepsFolders } from '../../../activities/worktrees/slot.ts';
import { messageOf } from '../../../domain/errors.ts';
import { endSteps } from '../../../worker/engine/stop.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import {
  hasFrozenWorker,
  isServed,
  knownCheckouts,
  startLock,
  workerRecord,
} from '../../../worker/supervisor/records.ts';
import { lockState } from '../../../workspace/git/locks.ts';
import { liveSteps } from '../../../workspace/process/step.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { fullDisk } from '../../../workspace/store/disk.ts';
import { ForgeRecords } from '../../../workspace/store/forge-records.ts';
import type { Home } from '../../../workspace/store/home.ts';
import { LocalWorkflows } from '../forge/local-workflows.ts';
import { mayBeOpen, type Say, withOpenRun } from '../run/runtime.ts';

export interface WatchdogReport {
  checkout: string;
  kind:
    | 'interrupted'
    | 'frozen'
    | 'stale_claim'
    | 'orphan'
    | 'lost_worktree'
    | 'git_lock'
    | 'full_disk'
    | 'error';
  problem: string;
  /** The repair that was made, or else what the user should do. */
  remedy: string;
  repaired: boolean;
}

type Fault = Pick<WatchdogReport, 'kind' | 'problem' | 'remedy'> & { repair?(): Promise<unknown> };

/** Finds what a crash has left behind in a checkout. Repairs only ralph's own files and processes. */
export async function repairCheckout(
  checkout: Checkout,
  say: Say,
  { dryRun }: { dryRun: boolean },
): Promise<WatchdogReport[]> {
  if (checkout.isForge) return repairForge(checkout, say, dryRun);
  if (!checkout.spec.read()) return [];
  return withLock(startLock(checkout), async () => {
    const reports: WatchdogReport[] = [];
    for await (const { repair, ...found } of inspect(checkout, say)) {
      if (!dryRun) await repair?.();
      reports.push({ checkout: checkout.root, ...found, repaired: !dryRun && !!repair });
    }
    return reports;
  });
}

/** The worker of a backlog or of a followed pull request gives their runs a worker too. */
async function repairForge(checkout: Checkout, say: Say, dryRun: boolean): Promise<WatchdogReport[]> {
  if (new ForgeRecords(checkout).open().length === 0 || isServed(checkout)) return [];
  if (!dryRun) await withLock(startLock(checkout), () => new LocalWorkflows(checkout, say).serve(true));
  const problem = 'The backlog or a followed pull request has no worker.';
  return [{ checkout: checkout.root, kind: 'interrupted', problem, remedy: 'Start one.', repaired: !dryRun }];
}

/** An error in one checkout is reported, and the other checkouts are still repaired. */
export async function repairAllCheckouts(
  home: Home,
  say: Say,
  options: { dryRun: boolean },
): Promise<WatchdogReport[]> {
  const reports: WatchdogReport[] = [];
  for (const checkout of knownCheckouts(home).filter(({ root }) => existsSync(root))) {
    const failed = (error: unknown): WatchdogReport[] => [
      {
        checkout: checkout.root,
        kind: 'error',
        problem: messageOf(error),
        remedy: 'Run `ralph doctor` there.',
        repaired: false,
      },
    ];
    reports.push(...(await repairCheckout(checkout, say, options).catch(failed)));
  }
  return reports;
}

/** A generator, so that each check runs after the previous fault has been repaired. */
async function* inspect(checkout: Checkout, say: Say): AsyncGenerator<Fault> {
  const full = fullDisk(checkout.disks);
  if (full)
    return yield {
      kind: 'full_disk',
      problem: full.message,
      remedy: 'Free some space. An open run then continues by itself.',
    };

  const serve = (): Promise<unknown> => withOpenRun(checkout, say, (loop) => loop.serve({ fresh: true }));
  const worker = workerRecord(checkout).read();
  if (mayBeOpen(checkout) && !isServed(checkout)) {
    yield {
      kind: 'interrupted',
      problem: 'The open run has no worker.',
      remedy: 'Start one.',
      repair: serve,
    };
    if (checkout.snapshot.read()?.state.stopReason?.reason === 'interrupted')
      yield {
        kind: 'interrupted',
        problem: 'The engine no longer has the run.',
        remedy: 'Run `ralph resume`.',
      };
  } else if (hasFrozenWorker(checkout)) {
    yield {
      kind: 'frozen',
      problem: `The worker (pid ${worker?.pid}) is frozen.`,
      remedy: 'Replace it.',
      repair: serve,
    };
  }

  const spec = checkout.spec.read();
  if (!spec) return;
  const run = new RunContext(checkout, spec);
  // An open run cleans up its own worktrees and processes.
  if (!mayBeOpen(checkout)) yield* leftovers(run);
  for (const lock of (await run.checkoutLocks()).filter((path) => lockState(path) === 'stale')) {
    const remedy = 'Delete it if no git command is running, then `ralph resume`.';
    yield {
      kind: 'git_lock',
      problem: `${lock} stops ralph from delivering landed work to your checkout.`,
      remedy,
    };
  }
}

async function* leftovers(run: RunContext): AsyncGenerator<Fault> {
  const { checkout } = run;
  // The last run's worker may still be running its stop hook.
  if (isServed(checkout) && checkout.snapshot.read()?.announcing) return;
  for (const { name, pid } of stepsFolders(checkout).flatMap(liveSteps)) {
    const problem = `The ${name} process (pid ${pid}) belongs to no open run.`;
    yield { kind: 'orphan', problem, remedy: 'End it.', repair: () => endSteps(checkout) };
  }
  for (const slot of run.workSlots()) yield* leftoversIn({ run, slot });
}

function* leftoversIn({ run, slot }: SlotContext): Generator<Fault> {
  const { claim } = slot.state;
  if (claim?.ref && claim.start) {
    const problem = `The worktree is still claimed by ${claim.owner}.`;
    yield {
      kind: 'stale_claim',
      problem,
      remedy: `Keep its work under ${claim.ref}.`,
      repair: () => saveUnlandedWork({ run, slot }),
    };
  }
  if (slot.worktree.lost) {
    yield {
      kind: 'lost_worktree',
      problem: `The worktree ${slot.worktree.dir} is lost.`,
      remedy: "Remove it from git's list of worktrees. The next run creates a new one.",
      repair: () => slot.removeWorktree(),
    };
  }
}
