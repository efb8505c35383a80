import { useState } from 'preact/hooks';
import {
  elapsedMs,
  flakyNote,
  formatDuration,
  PHASES,
  PROOFS,
  plural,
  progressOf,
} from '../../api/format/index.ts';
import { Agents } from './agents.tsx';
import { PlanControls } from './controls.tsx';
import { NeedsYou } from './needs-you.tsx';
import { Badge, Card, Empty, Facts, Findings, Outside, Prose, toneOf } from './parts.tsx';
import { Link } from './route.tsx';
import { type Run, useNow } from './run.ts';
import { Spending } from './spending.tsx';

const TASKS_AT_ONCE = 100;
const SHARES = ['done', 'running', 'blocked', 'dead_letter'];

function Progress({ run: { status, standing, events } }: { run: Run }) {
  const now = useNow();
  const { done, total } = progressOf(status.tasks);
  const { pipeline, ending, waitingUntil } = status;
  const spent = elapsedMs(standing.clock, now);
  const findings = events.findLast((event) => event.event === 'findings')?.findings;
  return (
    <Card title="Progress" aside={<Outside url={standing.temporalUrl}>Temporal</Outside>}>
      <p class="figure">
        {done} <span class="dim">of {plural(total, 'task')} done</span>
      </p>
      <div class="bar" role="progressbar" aria-label="Tasks done" aria-valuenow={done} aria-valuemax={total}>
        {SHARES.map((state) => (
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
          {standing.route.map((phase) => (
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
          <b>Goes on in {formatDuration(Date.parse(waitingUntil) - now)}</b>, at{' '}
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
          ['Pull request', pipeline?.url && <Outside url={pipeline.url}>{pipeline.url}</Outside>],
          [
            'Ended',
            ending && status.state !== 'needs_you' && <Prose text={`${ending.message} ${ending.next}`} />,
          ],
          ['Flaky', flakyNote(status)],
        ]}
      />
      {findings && <Findings findings={findings} />}
    </Card>
  );
}

function Tasks({ run: { status, standing } }: { run: Run }) {
  const [filter, setFilter] = useState('');
  const [shown, setShown] = useState(TASKS_AT_ONCE);
  const wanted = filter.toLowerCase();
  const found = status.tasks.filter((task) =>
    `${task.id} ${task.title} ${task.status.replace('_', ' ')}`.toLowerCase().includes(wanted),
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
      {standing.current && <PlanControls />}
    </>
  );
  return (
    <Card title="Tasks" aside={tools}>
      {found.length === 0 && <Empty>{filter ? 'No task matches.' : 'The plan has no task yet.'}</Empty>}
      <ul class="rows tasks">
        {found.slice(0, shown).map(({ id, title, status: state, attempts, proof }) => (
          <li key={id}>
            <Badge state={state} />
            <Link to={{ task: id }}>
              <b>{id}</b> {title}
            </Link>
            <span class="dim">
              {[proof && proof !== 'tested' && PROOFS[proof], attempts > 1 && plural(attempts, 'attempt')]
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

export function Overview({ run }: { run: Run }) {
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
