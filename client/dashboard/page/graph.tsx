import dagre from '@dagrejs/dagre';
import { useMemo, useState } from 'preact/hooks';
import { shorten } from '../../api/format/index.ts';
import type { TaskEdges } from '../../api/plan/tasks.ts';
import { Badge, Card, Empty, labelOf, Problem, toneOf } from './components/basic.tsx';
import { useRequest } from './data/requests.ts';
import type { RunData } from './data/run.ts';
import { Link } from './route.tsx';

/** A graph with more tasks than this is unreadable, and slow to lay out. */
const TASKS_PER_PAGE = 100;
const NODE = { width: 180, height: 46 };
const GAP = 14;
const PER_ROW = 5;

/** Positions the tasks and their arrows. Tasks with no arrows go in rows below the others. */
function layOut(ids: readonly string[], edges: TaskEdges) {
  const index = new Map(ids.map((id, place) => [id, `n${place}`]));
  const pairs = edges
    .flatMap(({ id, dependsOn, parentId }) => [
      ...dependsOn.map((other) => [other, id]),
      [id, parentId ?? ''],
    ])
    .map((pair) => pair.flatMap((id) => index.get(id) ?? []))
    .filter((pair) => pair.length === 2);
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: 'LR',
    nodesep: GAP,
    ranksep: 40,
    edgesep: 6,
    marginx: 2,
    marginy: 2,
  });
  for (const node of new Set(pairs.flat())) graph.setNode(node, { ...NODE });
  for (const [from = '', to = ''] of pairs) graph.setEdge(from, to, {});
  if (pairs.length > 0) dagre.layout(graph);

  const top = pairs.length > 0 ? (graph.graph().height ?? 0) + GAP : 2;
  let loose = 0;
  const places = ids.map((id) => {
    const node = graph.node(index.get(id) ?? '');
    if (node) return { x: node.x - NODE.width / 2, y: node.y - NODE.height / 2 };
    const place = loose++;
    return {
      x: 2 + (place % PER_ROW) * (NODE.width + GAP),
      y: top + Math.floor(place / PER_ROW) * (NODE.height + GAP),
    };
  });
  const lines: string[] = graph
    .edges()
    .map(
      (edge: { v: string; w: string }) =>
        `M${(graph.edge(edge).points as { x: number; y: number }[]).map(({ x, y }) => `${x} ${y}`).join('L')}`,
    );
  const [width, height] = [
    Math.max(...places.map(({ x }) => x)) + NODE.width + 2,
    Math.max(top, ...places.map(({ y }) => y + NODE.height + 2)),
  ];
  return { places, lines, width, height };
}

export function Graph({ run: { status } }: { run: RunData }) {
  const { tasks } = status;
  const firstOpen = Math.max(
    tasks.findIndex(({ status: state }) => state !== 'done' && state !== 'skipped'),
    0,
  );
  const [from, setFrom] = useState(firstOpen - (firstOpen % TASKS_PER_PAGE));
  const shown = tasks.slice(from, from + TASKS_PER_PAGE);
  const ids = JSON.stringify(shown.map(({ id }) => id));
  const { value: edges, error } = useRequest<TaskEdges>('edges', {}, ids);
  const layout = useMemo(() => edges && layOut(JSON.parse(ids), edges), [ids, edges]);
  const pager = tasks.length > TASKS_PER_PAGE && (
    <select
      aria-label="Tasks shown"
      value={from}
      onChange={({ currentTarget }) => setFrom(Number(currentTarget.value))}
    >
      {Array.from(
        { length: Math.ceil(tasks.length / TASKS_PER_PAGE) },
        (_, page) => page * TASKS_PER_PAGE,
      ).map((start) => (
        <option key={start} value={start}>
          Tasks {start + 1}–{Math.min(start + TASKS_PER_PAGE, tasks.length)}
        </option>
      ))}
    </select>
  );
  const legend = [...new Set(tasks.map((task) => task.status))].map((state) => (
    <Badge key={state} state={state} />
  ));
  return (
    <Card title="Task graph" aside={[legend, pager]}>
      {error && <Problem message={error.message} next={error.next} />}
      {shown.length === 0 && <Empty>The plan has no tasks yet.</Empty>}
      {layout && shown.length > 0 && (
        <div class="scroll">
          <svg
            class="graph"
            width={layout.width}
            height={layout.height}
            aria-label="Each arrow leads to a task that comes later"
          >
            <marker
              id="arrow"
              viewBox="0 0 8 8"
              refX="8"
              refY="4"
              markerWidth="6"
              markerHeight="6"
              orient="auto"
            >
              <path d="M0 0L8 4L0 8Z" />
            </marker>
            {layout.lines.map((line) => (
              <path key={line} class="edge" d={line} marker-end="url(#arrow)" />
            ))}
            {shown.map(({ id, title, status: state }, place) => (
              <Link
                key={id}
                to={{ task: id }}
                class={toneOf(state)}
                label={`${id} ${title}: ${labelOf(state)}`}
              >
                <g transform={`translate(${layout.places[place]?.x} ${layout.places[place]?.y})`}>
                  <title>{title}</title>
                  <rect {...NODE} rx="7" />
                  <text x="10" y="18" class="id">
                    {shorten(id, 11)} · {labelOf(state)}
                  </text>
                  <text x="10" y="36">
                    {shorten(title, 23)}
                  </text>
                </g>
              </Link>
            ))}
          </svg>
        </div>
      )}
    </Card>
  );
}
