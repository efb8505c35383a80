import { useEffect, useState } from 'preact/hooks';
import type { RunOverview, Update } from '../../api/status/feed.ts';
import type { StampedEvent, Status } from '../../api/types.ts';
import { call, type Trouble } from './api.ts';

const EVENTS_KEPT = 1000;
const RETRY_MS = 2000;

export interface Followed {
  standing?: RunOverview;
  history: NonNullable<Update['history']>;
  events: StampedEvent[];
  trouble?: Trouble;
}

/** What every page is given. */
export interface Run extends Followed {
  standing: RunOverview;
  status: Status;
  /** Undefined for whichever run is the last. */
  id: string | undefined;
}

const NOTHING: Followed = { history: { spans: [], spending: [], proposal: null }, events: [] };

export function useRun(run: string | undefined): Followed {
  const [followed, setFollowed] = useState(NOTHING);
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    const follow = async (since: number): Promise<void> => {
      try {
        const { version, anew, events, ...parts } = await call<Update>('updates', { run, since }, { signal });
        if (signal.aborted) return;
        setFollowed((old) => ({
          ...old,
          ...parts,
          events: [...(anew ? [] : old.events), ...events].slice(-EVENTS_KEPT),
          trouble: undefined,
        }));
        void follow(version);
      } catch (trouble) {
        if (signal.aborted) return;
        setFollowed((old) => ({ ...old, trouble: trouble as Trouble }));
        setTimeout(() => follow(0), RETRY_MS);
      }
    };
    setFollowed(NOTHING);
    void follow(0);
    return () => leaving.abort();
  }, [run]);
  return followed;
}

/** The time, anew each second. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
