import { existsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../../../domain/errors.ts';
import type { StampedEvent } from '../../../domain/reporting/events.ts';
import { runStatus, type Status } from '../../../domain/reporting/status.ts';
import type { StopText } from '../../../domain/reporting/text/stop.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import type { RunState } from '../../../domain/run/state.ts';
import { withLock } from '../../../worker/supervisor/lock.ts';
import { isServed, startLock } from '../../../worker/supervisor/records.ts';
import type { Checkout } from '../../../workspace/store/checkout.ts';
import { type JournalFilter, JournalReader } from '../../../workspace/store/run-files/journal.ts';
import { RunFiles } from '../../../workspace/store/run-files/layout.ts';
import { lastRun, troubleOf } from './index.ts';

const POLL_MS = 50;
const POLLS_PER_LOOK = 10;
const ENDING_EVENTS = ['complete', 'stuck', 'stopped', 'failed'];

export const isEnding = ({ event }: StampedEvent): boolean => ENDING_EVENTS.includes(event);

export interface Frame {
  spec: RunSpec;
  state: RunState;
  status: Status;
  /** What happened since the last frame. */
  events: StampedEvent[];
  /** A problem that the run cannot record itself, such as a full disk. */
  trouble: string | null;
  /** Set on the last frame. */
  ending: StopText | null;
}

export function requireRun(checkout: Checkout): NonNullable<ReturnType<typeof lastRun>> {
  const last = lastRun(checkout);
  if (last) return last;
  throw new UserError('There has been no run in this checkout.', 'Start one with `ralph run --all`.');
}

/** Follows the run from its first event until it closes or waits for a person. */
export async function* watchRun(checkout: Checkout, filter?: JournalFilter): AsyncGenerator<Frame> {
  yield* watchJournal(
    checkout,
    new JournalReader(new RunFiles(checkout, requireRun(checkout).spec).journal, filter),
  );
}

/** Like `watchRun`, from the event that `journal` has reached. @internal */
export async function* watchJournal(checkout: Checkout, journal: JournalReader): AsyncGenerator<Frame> {
  let { spec, snapshot } = requireRun(checkout);
  let status = runStatus(spec, snapshot.state, snapshot.tasks, snapshot.otherEntries);
  let written = 0;
  for (let poll = 0; ; poll++) {
    const modified = statSync(checkout.snapshot.path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (modified !== written || poll % POLLS_PER_LOOK === 0) {
      written = modified;
      // A new run writes its spec before its snapshot, so for a moment the two do not match.
      ({ spec, snapshot } =
        lastRun(checkout) ?? (existsSync(checkout.spec.path) ? { spec, snapshot } : requireRun(checkout)));
      // There is briefly no worker while a command replaces it. Wait for that command before reporting an interruption.
      if (snapshot.state.stopReason?.reason === 'interrupted')
        ({ spec, snapshot } = await withLock(startLock(checkout), async () => requireRun(checkout)));
      status = runStatus(spec, snapshot.state, snapshot.tasks, snapshot.otherEntries);
    }
    // A resumed run has earlier stop events in its journal. Only the current stop counts, and the frame has that.
    const events = [...journal.read()].filter((event) => !isEnding(event));
    const { state } = snapshot;
    // Report the stop only after its hooks have run, since a script that waits for the run may rely on them.
    const ending = snapshot.announcing && isServed(checkout) ? null : status.ending;
    yield { spec, state, status, events, ending, trouble: troubleOf(checkout) };
    if (ending) return;
    await sleep(POLL_MS);
  }
}
