import { render } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { runLabel } from '../../api/format/index.ts';
import type { Status } from '../../api/types.ts';
import { Backlog } from './backlog.tsx';
import { type Notice, Notices } from './components/actions.tsx';
import { Badge, Empty, MessageText, Problem } from './components/basic.tsx';
import { RunControls } from './controls/run.tsx';
import { type RunFeedState, useRun } from './data/run.ts';
import { GraphPage } from './graph/index.tsx';
import { Overview } from './overview/index.tsx';
import { Link, type Route, useRoute } from './route.tsx';
import { Runs } from './runs.tsx';
import { Stats } from './stats.tsx';
import { TaskPage } from './task/index.tsx';
import { Timeline } from './timeline/index.tsx';
import { capitalised, stateLabel } from './wording.ts';
import './styles/index.css';

const NOTICE_MS = 6000;
const RUN_PAGES = new Map([
  ['', Overview],
  ['graph', GraphPage],
  ['timeline', Timeline],
]);
/** These are about the whole project, and open even if it has no plan. */
const PROJECT_PAGES = new Map([
  ['runs', Runs],
  ['backlog', Backlog],
  ['stats', Stats],
]);

const labelOfRun = (status: Status): string =>
  status.state === 'idle' ? stateLabel('idle') : runLabel(status);

function Page({ route: { page = '', task, run: id }, feed }: { route: Route; feed: RunFeedState }) {
  const { overview, error } = feed;
  if (!overview) return error ? null : <Empty>Loading…</Empty>;
  const ProjectPage = PROJECT_PAGES.get(page);
  if (ProjectPage) return <ProjectPage overview={overview} />;
  const { status, problem } = overview;
  // A project that works only from its backlog has no plan of its own.
  if (!status && !page && (overview.backlog || overview.pulls.length > 0))
    return <Backlog overview={overview} />;
  if (!status) return problem && <Problem {...problem} />;
  const run = { ...feed, overview, status, id };
  const RunPage = RUN_PAGES.get(page) ?? Overview;
  return (
    <>
      {id && (
        <p class="callout">
          This is the run <b>{id}</b>
          {!overview.current && ', as it ended'}. <Link to={{ run: '' }}>Show the latest run</Link>
        </p>
      )}
      {task ? <TaskPage key={task} run={run} id={task} /> : <RunPage run={run} />}
    </>
  );
}

function Navigation({ route }: { route: Route }) {
  return (
    <nav aria-label="Pages">
      {[...RUN_PAGES.keys(), ...PROJECT_PAGES.keys()].map((page) => (
        <Link
          key={page}
          to={RUN_PAGES.has(page) ? { page } : { page, run: '' }}
          current={!route.task && page === (route.page ?? '')}
        >
          {capitalised(page || 'overview')}
        </Link>
      ))}
    </nav>
  );
}

function NoticeBox({ notice, onDismiss }: { notice: Notice | undefined; onDismiss(): void }) {
  useEffect(() => {
    // A message of several lines is the result of long work, and takes longer to read.
    const isBrief = notice && notice.next === undefined && !notice.message.includes('\n');
    const timer = isBrief ? setTimeout(onDismiss, NOTICE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [notice]);
  return (
    <div class="notice" role="status">
      {notice && (
        <div class={notice.next === undefined ? '' : 'bad'}>
          <p class="lines">
            <MessageText text={`${notice.message} ${notice.next ?? ''}`} />
          </p>
          <button type="button" aria-label="Dismiss" onClick={onDismiss}>
            ×
          </button>
        </div>
      )}
    </div>
  );
}

/** `/` moves to the page's search field, as it does on GitHub. */
function focusSearch(event: KeyboardEvent): void {
  const isTyping = (event.target as Element).matches('input, textarea, select, dialog *');
  const search = event.key === '/' && !isTyping && document.querySelector<HTMLElement>('input[type=search]');
  if (!search) return;
  event.preventDefault();
  search.focus();
}

function App() {
  const route = useRoute();
  const feed = useRun(route.run);
  const [notice, setNotice] = useState<Notice>();
  const main = useRef<HTMLElement>(null);
  const { overview, error } = feed;
  const { status, project } = overview ?? {};
  useEffect(() => {
    document.title = [status && capitalised(labelOfRun(status)), project, 'ralph']
      .filter(Boolean)
      .join(' · ');
  }, [status, project]);
  // An action often removes its own button, and the keyboard's place with it.
  useEffect(() => {
    if (notice && document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  });
  useEffect(() => {
    addEventListener('keydown', focusSearch);
    addEventListener('hashchange', () => {
      scrollTo(0, 0);
      // A link in the page is gone after it has been followed, and the keyboard's place with it.
      if (!document.activeElement?.closest('nav')) main.current?.focus({ preventScroll: true });
    });
  }, []);

  return (
    <Notices.Provider value={setNotice}>
      <header class="top">
        <h1>
          <span class="dim">ralph /</span> {project}
        </h1>
        {status && <Badge state={status.state} label={labelOfRun(status)} />}
        {overview && status && !error && <RunControls overview={overview} status={status} />}
        <Navigation route={route} />
      </header>
      <main ref={main} tabIndex={-1}>
        {error && <Problem message={error.message} next={error.next} />}
        <Page route={route} feed={feed} />
      </main>
      <NoticeBox notice={notice} onDismiss={() => setNotice(undefined)} />
    </Notices.Provider>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
