import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Notice, Notices } from './actions.tsx';
import { RunControls } from './controls.tsx';
import { Graph } from './graph.tsx';
import { Overview } from './overview.tsx';
import { Badge, Empty, Problem, Prose, words } from './parts.tsx';
import { go, Link, type Route, useRoute } from './route.tsx';
import { type Run, useRun } from './run.ts';
import { TaskPage } from './task.tsx';
import { Timeline } from './timeline.tsx';
import './style.css';

const NOTICE_MS = 6000;
const PAGES = { '': Overview, graph: Graph, timeline: Timeline };

/** A run's id is the time of its start. */
const startOf = (id: string): string =>
  new Date(id.replace(/^(....)(..)(..)-(..)(..)(..).*/, '$1-$2-$3T$4:$5:$6Z')).toLocaleString([], {
    dateStyle: 'medium',
    timeStyle: 'medium',
  });

function Page({ route: { page = '', task }, run }: { route: Route; run: Run }) {
  const [, Shown = Overview] = Object.entries(PAGES).find(([name]) => name === page) ?? [];
  return task ? <TaskPage key={task} run={run} id={task} /> : <Shown run={run} />;
}

function App() {
  const route = useRoute();
  const followed = useRun(route.run);
  const [notice, setNotice] = useState<Notice>();
  const { standing, trouble } = followed;
  const { status, problem, project, runs = [] } = standing ?? {};
  useEffect(() => {
    document.title = [status && words(status.state), project, 'ralph'].filter(Boolean).join(' · ');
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
        {status && <Badge state={status.state} />}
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
        {status && standing?.current && <RunControls status={status} />}
      </header>
      <main>
        {trouble && <Problem message={trouble.message} next={trouble.next} />}
        {problem && <Problem {...problem} />}
        {standing && status && <Page route={route} run={{ ...followed, standing, status, id: route.run }} />}
        {!standing && !trouble && <Empty>Loading…</Empty>}
      </main>
      <div class="notice" role="status">
        {notice && (
          <button type="button" class={notice.next ? 'bad' : ''} onClick={() => setNotice(undefined)}>
            <Prose text={`${notice.message} ${notice.next ?? ''}`} />
          </button>
        )}
      </div>
    </Notices.Provider>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
