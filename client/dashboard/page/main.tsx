import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { runLabel } from '../../api/format/index.ts';
import { type Notice, Notices } from './components/actions.tsx';
import { Badge, Empty, MessageText, Problem } from './components/basic.tsx';
import { RunControls } from './components/controls.tsx';
import { type RunData, useRun } from './data/run.ts';
import { Graph } from './graph.tsx';
import { Overview } from './overview/index.tsx';
import { go, Link, type Route, useRoute } from './route.tsx';
import { TaskPage } from './task/index.tsx';
import { Timeline } from './timeline.tsx';
import './style.css';

const NOTICE_MS = 6000;
const PAGES = { '': Overview, graph: Graph, timeline: Timeline };

/** Formats a run's start time, which its id encodes. */
const startOf = (id: string): string =>
  new Date(id.replace(/^(....)(..)(..)-(..)(..)(..).*/, '$1-$2-$3T$4:$5:$6Z')).toLocaleString([], {
    dateStyle: 'medium',
    timeStyle: 'medium',
  });

function Page({ route: { page = '', task }, run }: { route: Route; run: RunData }) {
  const [, Shown = Overview] = Object.entries(PAGES).find(([name]) => name === page) ?? [];
  return task ? <TaskPage key={task} run={run} id={task} /> : <Shown run={run} />;
}

function App() {
  const route = useRoute();
  const followed = useRun(route.run);
  const [notice, setNotice] = useState<Notice>();
  const { overview, error } = followed;
  const { status, problem, project, runs = [] } = overview ?? {};
  useEffect(() => {
    document.title = [status && runLabel(status), project, 'ralph'].filter(Boolean).join(' · ');
  }, [status, project]);
  useEffect(() => {
    const timer = notice && !notice.next ? setTimeout(() => setNotice(undefined), NOTICE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);

  return (
    <Notices.Provider value={setNotice}>
      <header class="top">
        <h1>
          <span class="dim">ralph /</span> {project}
        </h1>
        {status && <Badge state={status.state} label={runLabel(status)} />}
        <nav aria-label="Pages">
          {Object.keys(PAGES).map((page) => (
            <Link key={page} to={{ page }} current={!route.task && page === (route.page ?? '')}>
              {page || 'overview'}
            </Link>
          ))}
        </nav>
        {(runs.length > 1 || route.run) && (
          <select
            aria-label="Run"
            value={route.run ?? ''}
            onChange={({ currentTarget }) => go({ page: route.page, run: currentTarget.value })}
          >
            <option value="">The latest run</option>
            {runs.map((id) => (
              <option key={id} value={id}>
                {startOf(id)}
              </option>
            ))}
          </select>
        )}
        {status && overview?.current && <RunControls status={status} />}
      </header>
      <main>
        {error && <Problem message={error.message} next={error.next} />}
        {problem && <Problem {...problem} />}
        {overview && status && <Page route={route} run={{ ...followed, overview, status, id: route.run }} />}
        {!overview && !error && <Empty>Loading…</Empty>}
      </main>
      <div class="notice" role="status">
        {notice && (
          <button type="button" class={notice.next ? 'bad' : ''} onClick={() => setNotice(undefined)}>
            <MessageText text={`${notice.message} ${notice.next ?? ''}`} />
          </button>
        )}
      </div>
    </Notices.Provider>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
