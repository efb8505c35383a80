import dagre from '@dagrejs/dagre';
import type { TaskView } from '../../../api/types.ts';

export const NODE = { width: 190, height: 48 };
const GAP = 14;
const MARGIN = 2;
const PER_ROW = 5;

interface Point {
  x: number;
  y: number;
}

export interface Layout {
  /** The top left corner of each task, in the order in which they were given. */
  places: Point[];
  /** An SVG path for each arrow. */
  lines: string[];
  width: number;
  height: number;
}

type Arrow = [from: string, to: string];

/** A line through the points that is level at each of them. */
function curveThrough(points: readonly Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    const middle = before && (before.x + x) / 2;
    return before ? `C${middle} ${before.y} ${middle} ${y} ${x} ${y}` : `M${x} ${y}`;
  });
  return steps.join('');
}

/** Lays out tasks that are all connected, below `top`. */
function layOutGroup(
  nodes: readonly string[],
  arrows: readonly Arrow[],
  top: number,
): { places: [string, Point][]; lines: string[]; height: number } {
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: GAP, ranksep: 56, edgesep: 6 });
  for (const node of nodes) graph.setNode(node, { ...NODE });
  for (const [from, to] of arrows) graph.setEdge(from, to, {});
  dagre.layout(graph);
  const moved = ({ x, y }: Point, dx = 0, dy = 0): Point => ({ x: x + dx + MARGIN, y: y + dy + top });
  const columns = new Set(nodes.map((node) => graph.node(node).x));
  const half = NODE.width / 2;
  const lines = graph.edges().map((edge: { v: string; w: string }) => {
    // An arrow that skips a column passes through the gap that has been left for it there.
    const gaps = (graph.edge(edge).points as Point[]).slice(1, -1).filter(({ x }) => columns.has(x));
    return curveThrough([
      moved(graph.node(edge.v), half),
      ...gaps.flatMap((gap) => [moved(gap, -half), moved(gap, half)]),
      moved(graph.node(edge.w), -half),
    ]);
  });
  const places = nodes.map((node): [string, Point] => [
    node,
    moved(graph.node(node), -half, -NODE.height / 2),
  ]);
  // An arrow's gap may be below the lowest task.
  return { places, lines, height: (graph.graph().height ?? 0) + MARGIN };
}

/** Positions the tasks and their arrows. Each connected group gets its own rows, and tasks with no arrows come last. */
export function layOut(tasks: readonly Pick<TaskView, 'id' | 'edges'>[]): Layout {
  const nodeOf = new Map(tasks.map(({ id }, place) => [id, `n${place}`]));
  const arrows = tasks
    .flatMap(({ id, edges }) => [
      ...(edges?.dependsOn ?? []).map((other) => [other, id]),
      [id, edges?.parentId ?? ''],
    ])
    .map((pair) => pair.flatMap((id) => nodeOf.get(id) ?? []))
    .filter((pair): pair is Arrow => pair.length === 2);
  const whole = new dagre.graphlib.Graph();
  for (const [from, to] of arrows) whole.setEdge(from, to);

  const placed = new Map<string, Point>();
  const lines: string[] = [];
  let top = MARGIN;
  for (const nodes of dagre.graphlib.alg.components(whole)) {
    const group = layOutGroup(
      nodes,
      arrows.filter(([from]) => nodes.includes(from)),
      top,
    );
    for (const [node, place] of group.places) placed.set(node, place);
    lines.push(...group.lines);
    top += group.height + 2 * GAP;
  }
  let loose = -1;
  const places = tasks.map(
    ({ id }) =>
      placed.get(nodeOf.get(id) ?? '') ?? {
        x: MARGIN + (++loose % PER_ROW) * (NODE.width + GAP),
        y: top + Math.floor(loose / PER_ROW) * (NODE.height + GAP),
      },
  );
  return {
    places,
    lines,
    width: Math.max(0, ...places.map(({ x }) => x)) + NODE.width + MARGIN,
    height: Math.max(top - GAP, ...places.map(({ y }) => y + NODE.height + MARGIN)),
  };
}
