import { useState } from 'preact/hooks';
import { PHASES } from '../../../api/format/details.ts';
import {
  elapsedMs,
  flakyNote,
  formatDuration,
  plural,
  progressOf,
  proofCounts,
  proofLabels,
  taskLabel,
} from '../../../api/format/index.ts';
import {
  Badge,
  Card,
  Empty,
  ExternalLink,
  Facts,
  Findings,
  MessageText,
  toneOf,
} from '../components/basic.tsx';
import { PlanControls } from '../components/controls.tsx';
import { type RunData, useNow } from '../data/run.ts';
import { Link } from '../route.tsx';
import { Agents } from './agents.tsx';
import { NeedsYou } from './needs-you.tsx';
import { Spending } from './spending.tsx';

const TASKS_PER_PAGE = 100;
const BAR_STATES = ['done', 'running', 'blocked', 'dead_letter'];

function Progress({ run: { status, overview, events } }: { run: RunData }) {
  const now = useNow();
  const { done, total } = progressOf(status.tasks);
  const { pipeline, ending, waitingUntil } = status;
  const spent = elapsedMs(overview.clock, now);
  const findings = events.findLast((event) => event.event === 'findings')?.findings;
  return (
    <Card title="Progress" aside={<ExternalLink url={overview.temporalUrl}>Temporal</ExternalLink>}>
      <p class="figure">
        {done}{' '}
        <span class="dim">
          of {plural(total, 'task')} done{proofCounts(status.tasks)}
        </span>
      </p>
      <div class="bar" role="progressbar" aria-label="Tasks done" aria-valuenow={done} aria-valuemax={total}>
        {BAR_STATES.map((state) => (
          <span
            key={state}
            class={toneOf(state)}
            style={{
              width: `${(100 * status.tasks.filter((task) => task.status === state).length) / (total || 1)}%`,
            }}
          />
        ))}
      </div>
      {pipeline && (
        <ol class="phases" aria-label="Pipeline">
          {overview.route.map((phase) => (
            <li
              key={phase}
              title={PHASES[phase]}
              aria-current={phase === pipeline.phase ? 'step' : undefined}
            >
              {phase.replace('-', ' ')}
            </li>
          ))}
        </ol>
      )}
      {waitingUntil && (
        <p class="callout warn" role="timer">
          <b>Resumes in {formatDuration(Date.parse(waitingUntil) - now)}</b>, at{' '}
          {new Date(waitingUntil).toLocaleString()}: {status.waitingFor}
        </p>
      )}
      <Facts
        rows={[
          ['Plan', status.plan],
          ['Branch', status.branch],
          [
            'Agent',
            status.provider &&
              `${status.provider}${status.parallel > 1 ? `, ${status.parallel} at once` : ''}`,
          ],
          [
            'Time',
            spent > 0 &&
              `${formatDuration(spent)}${status.budget.timeMs ? ` of ${formatDuration(status.budget.timeMs)}` : ''}`,
          ],
          ['Pull request', pipeline?.url && <ExternalLink url={pipeline.url}>{pipeline.url}</ExternalLink>],
          [
            'Ended',
            ending && status.state !== 'needs_you' && (
              <MessageText text={`${ending.message} ${ending.next}`} />
            ),
          ],
          ['Flaky', flakyNote(status)],
        ]}
      />
      {findings && <Findings findings={findings} />}
    </Card>
  );
}

function Tasks({ run: { status, overview } }: { run: RunData }) {
  const [filter, setFilter] = useState('');
  const [shown, setShown] = useState(TASKS_PER_PAGE);
  const wanted = filter.toLowerCase();
  const found = status.tasks.filter((task) =>
    `${task.id} ${task.title} ${taskLabel(task)}`.toLowerCase().includes(wanted),
  );
  const tools = (
    <>
      <input
        type="search"
        aria-label="Filter the tasks"
        placeholder="Filter by title or status"
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      {overview.current && <PlanControls />}
    </>
  );
  return (
    <Card title="Tasks" aside={tools}>
      {found.length === 0 && <Empty>{filter ? 'No task matches.' : 'The plan has no tasks yet.'}</Empty>}
      <ul class="rows tasks">
        {found
          .slice(0, shown)
          .map(({ id, title, status: state, attempts, proof, unfinished, ref, reason }) => (
            <li key={id}>
              <Badge state={state} label={taskLabel({ status: state, ref, reason })} />
              <Link to={{ task: id }}>
                <b>{id}</b> {title}
              </Link>
              <span class="dim">
                {[...proofLabels({ proof, unfinished }), attempts > 1 && plural(attempts, 'attempt')]
                  .filter(Boolean)
                  .join(', ')}
              </span>
            </li>
          ))}
      </ul>
      {found.length > shown && (
        <button type="button" onClick={() => setShown(shown * 4)}>
          Show more of the {found.length}
        </button>
      )}
    </Card>
  );
}

export function Overview({ run }: { run: RunData }) {
  return (
    <>
      <NeedsYou run={run} />
      <div class="pair">
        <Progress run={run} />
        <Spending run={run} />
      </div>
      <Agents run={run} />
      <Tasks run={run} />
    </>
  );
}
