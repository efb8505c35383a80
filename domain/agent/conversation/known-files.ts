import type { FileView } from './entries.ts';
import { type ContextItem, isTurn } from './state.ts';

/** How much the model knows of a file's present contents. `from` is the first line that it has not seen. */
export type FileKnowledge = { kind: 'whole' | 'unread' | 'stale' } | { kind: 'part'; from: number };

/**
 * Works out what the model has seen of a file, from the tool results that are in its context. So a read no
 * longer counts once it has been summarised or rewound.
 */
export function knowledgeOf(items: readonly ContextItem[], path: string, digest: string): FileKnowledge {
  const turns = items.filter(isTurn);
  const views = turns
    .flatMap((turn) =>
      turn.calls.flatMap(({ result }) =>
        // The model wrote the calls of its last reply before it saw any of their results.
        turn === turns.at(-1) && result?.effect !== 'edited' ? [] : (result?.views ?? []),
      ),
    )
    .filter((view) => view.path === path);

  const known = new Set<string>();
  const reads = new Map<string, FileView[]>();
  for (const view of views) {
    const earlier = reads.get(view.digest) ?? [];
    if (view.lines) reads.set(view.digest, [...earlier, view]);
    const isWhole = view.lines
      ? firstUnseenLine([...earlier, view]) > view.lines.total
      : view.editOf === undefined || known.has(view.editOf);
    if (isWhole) known.add(view.digest);
  }

  if (known.has(digest)) return { kind: 'whole' };
  if (views.some((view) => view.digest === digest))
    return { kind: 'part', from: firstUnseenLine(reads.get(digest) ?? []) };
  return { kind: views.length > 0 ? 'stale' : 'unread' };
}

function firstUnseenLine(reads: readonly FileView[]): number {
  return reads
    .flatMap(({ lines }) => lines?.ranges ?? [])
    .sort(([a], [b]) => a - b)
    .reduce((next, [from, to]) => (from <= next ? Math.max(next, to + 1) : next), 1);
}
