import { useEffect, useState } from 'preact/hooks';
import type { FeedUpdate, RunOverview } from '../../../api/status/views/feed.ts';
import type { StampedEvent, Status } from '../../../api/types.ts';
import { call, type RequestError } from './requests.ts';

const EVENTS_KEPT = 1000;
const RETRY_MS = 2000;

export interface RunFeedState {
  overview?: RunOverview;
  history: NonNullable<FeedUpdate['history']>;
  events: StampedEvent[];
  error?: RequestError;
}

/** The data about the run that every page gets. */
export interface RunData extends RunFeedState {
  overview: RunOverview;
  status: Status;
  /** Undefined when following the latest run. */
  id: string | undefined;
}

const EMPTY_STATE: RunFeedState = { history: { spans: [], spending: [], warnings: [] }, events: [] };

export function useRun(run: string | undefined): RunFeedState {
  const [followed, setFollowed] = useState(EMPTY_STATE);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const follow = async (since: number): Promise<void> => {
      try {
        const { version, anew, events, standing, history } = await call<FeedUpdate>(
          'updates',
          { run, since },
          { signal },
        );
        if (signal.aborted) return;
        setFollowed((old) => ({
          overview: standing ?? old.overview,
          history: history ?? old.history,
          events: [...(anew ? [] : old.events), ...events].slice(-EVENTS_KEPT),
          error: undefined,
        }));
        void follow(version);
      } catch (error) {
        if (signal.aborted) return;
        setFollowed((old) => ({ ...old, error: error as RequestError }));
        setTimeout(() => follow(0), RETRY_MS);
      }
    };
    setFollowed(EMPTY_STATE);
    void follow(0);
    return () => controller.abort();
  }, [run]);
  return followed;
}

/** The folder in which a person has taken this task over. */
export const folderOf = ({ overview }: RunData, taskId: string): string | undefined =>
  overview.folders.find((folder) => folder.taskId === taskId)?.path;

/** Changes whenever a task's status or the run's state does. A request that depends on those is then repeated. */
export const versionOf = (status: Status | null | undefined): string =>
  [
    status?.runId,
    status?.state,
    status?.pipeline?.phase,
    ...(status?.tasks ?? []).map((task) => task.status[0]),
  ].join();

/** Returns the current time, and re-renders the component every second. */
export function useNow(): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
