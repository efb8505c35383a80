import { useMemo, useState } from 'preact/hooks';
import { shorten } from '../../../api/format/index.ts';
import type { TaskView } from '../../../api/types.ts';
import { Card, Empty, toneOf } from '../components/basic.tsx';
import type { RunData } from '../data/run.ts';
import { Link } from '../route.tsx';
import { taskStateLabel } from '../wording.ts';
import { layOut, NODE } from './layout.ts';

/** A graph with more tasks than this is unreadable, and slow to lay out. */
const TASKS_PER_PAGE = 100;

function Drawing({ tasks }: { tasks: readonly TaskView[] }) {
  const shape = JSON.stringify(tasks.map(({ id, edges }) => ({ id, edges })));
  const { width, height, lines, places } = useMemo(() => layOut(JSON.parse(shape)), [shape]);
  const labels = tasks.map((task) => taskStateLabel(task, { agents: [] }));
  return (
    <div class="scroll">
      <svg
        class="graph"
        width={width}
        height={height}
        aria-label="Each arrow leads to a task that comes later"
      >
        <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0 0L8 4L0 8Z" />
        </marker>
        {lines.map((line) => (
          <path key={line} class="edge" d={line} marker-end="url(#arrow)" />
        ))}
        {tasks.map(({ id, title, status }, place) => (
          <Link key={id} to={{ task: id }} class={toneOf(status)} label={`${id} ${title}: ${labels[place]}`}>
            <g transform={`translate(${places[place]?.x} ${places[place]?.y})`}>
              <title>{title}</title>
              <rect {...NODE} rx="7" />
              <text x="10" y="19" class="id">
                {shorten(id, 11)} · {shorten(labels[place] ?? '', 16)}
              </text>
              <text x="10" y="37">
                {shorten(title, 26)}
              </text>
            </g>
          </Link>
        ))}
      </svg>
    </div>
  );
}

export function TaskGraph({ tasks }: { tasks: readonly TaskView[] }) {
  const firstOpen = Math.max(
    tasks.findIndex(({ status }) => status !== 'done' && status !== 'skipped'),
    0,
  );
  const [page, setPage] = useState(Math.floor(firstOpen / TASKS_PER_PAGE));
  const starts = Array.from(
    { length: Math.ceil(tasks.length / TASKS_PER_PAGE) },
    (_, index) => index * TASKS_PER_PAGE,
  );
  const from = starts[page] ?? 0;
  const pager = starts.length > 1 && (
    <select
      aria-label="Tasks shown"
      value={page}
      onChange={({ currentTarget }) => setPage(Number(currentTarget.value))}
    >
      {starts.map((start, index) => (
        <option key={start} value={index}>
          Tasks {start + 1}–{Math.min(start + TASKS_PER_PAGE, tasks.length)}
        </option>
      ))}
    </select>
  );
  return (
    <Card title="Task graph" aside={pager}>
      <Drawing tasks={tasks.slice(from, from + TASKS_PER_PAGE)} />
    </Card>
  );
}

export function GraphPage({ run: { status } }: { run: RunData }) {
  return status.tasks.length > 0 ? (
    <TaskGraph tasks={status.tasks} />
  ) : (
    <Empty>The plan has no tasks yet.</Empty>
  );
}
