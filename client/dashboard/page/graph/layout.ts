import dagre from '@dagrejs/dagre';
import type { TaskView } from '../../../api/types.ts';

export const NODE = { width: 190, height: 48 };
const GAP = 14;
const PER_ROW = 5;

export interface Layout {
  /** The top left corner of each task, in the order in which they were given. */
  places: { x: number; y: number }[];
  /** An SVG path for each arrow. */
  lines: string[];
  width: number;
  height: number;
}

/** Positions the tasks and their arrows. Tasks with no arrows go in rows below the others. */
export function layOut(tasks: readonly Pick<TaskView, 'id' | 'edges'>[]): Layout {
  const index = new Map(tasks.map(({ id }, place) => [id, `n${place}`]));
  const pairs = tasks
    .flatMap(({ id, edges }) => [
      ...(edges?.dependsOn ?? []).map((other) => [other, id]),
      [id, edges?.parentId ?? ''],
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
  const places = tasks.map(({ id }) => {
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
        `M${(graph.edge(edge).points as Layout['places']).map(({ x, y }) => `${x} ${y}`).join('L')}`,
    );
  return {
    places,
    lines,
    width: Math.max(0, ...places.map(({ x }) => x)) + NODE.width + 2,
    height: Math.max(top, ...places.map(({ y }) => y + NODE.height + 2)),
  };
}
