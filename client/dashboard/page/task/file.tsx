import parseDiff from 'parse-diff';
import { useState } from 'preact/hooks';
import type { FilePage } from '../../../api/evidence/run-file.ts';
import { grouped } from '../../../api/format/index.ts';
import type { AgentEvent } from '../../../api/types.ts';
import { Empty, Problem } from '../components/basic.tsx';
import { useRequest } from '../data/requests.ts';
import { useNow } from '../data/run.ts';

function Diff({ text }: { text: string }) {
  // A page may begin in the middle of one file's diff.
  const start = text.search(/^diff --git /m);
  return (
    <>
      {start !== 0 && <pre>{start < 0 ? text : text.slice(0, start)}</pre>}
      {(start < 0 ? [] : parseDiff(text.slice(start))).map(({ from, to, chunks, additions, deletions }) => (
        <details key={`${from} ${to}`} class="diff" open>
          <summary>
            <b>{[...new Set([from, to].filter((path) => path !== '/dev/null'))].join(' → ')}</b>{' '}
            <span class="plus">+{additions}</span> <span class="minus">−{deletions}</span>
            {chunks.length === 0 && <span class="dim"> binary, empty or only renamed</span>}
          </summary>
          <table>
            {chunks.map(({ content, changes }) => (
              <tbody key={content}>
                <tr class="hunk">
                  <td colSpan={3}>{content}</td>
                </tr>
                {changes.map((change) => {
                  const [old, fresh] =
                    change.type === 'normal'
                      ? [change.ln1, change.ln2]
                      : change.type === 'add'
                        ? ['', change.ln]
                        : [change.ln, ''];
                  return (
                    <tr key={`${old} ${fresh} ${change.content}`} class={change.type}>
                      <td>{old}</td>
                      <td>{fresh}</td>
                      <td>{change.content}</td>
                    </tr>
                  );
                })}
              </tbody>
            ))}
          </table>
        </details>
      ))}
    </>
  );
}

function describeAgentEvents(events: readonly AgentEvent[]): string {
  const lines = events.flatMap((event) => {
    if (event.type === 'tool') return `▸ ${event.name} ${event.target}`;
    if (event.type === 'denied') return `✗ denied: ${event.action}`;
    if (event.type === 'outcome') return 'reason' in event.outcome ? `✗ ${event.outcome.reason}` : [];
    return event.type === 'text' ? `\n${event.text}\n` : [];
  });
  return lines.join('\n').trim();
}

/** Shows a run file one page at a time, so that any size works. A log opens at its end. */
export function File({ name, live = false }: { name: string; live?: boolean }) {
  const now = useNow();
  const [where, setWhere] = useState<{ from?: number; before?: number }>(
    name.endsWith('.log') ? {} : { from: 0 },
  );
  const [raw, setRaw] = useState(false);
  const { value: page, error } = useRequest<FilePage>(
    'file',
    { name, ...where },
    live && Math.floor(now / 1000),
  );
  if (error) return <Problem message={error.message} next={error.next} />;
  if (!page) return <Empty>Loading…</Empty>;
  const { text, from, to, size, events } = page;
  const readable = events && describeAgentEvents(events);
  const moves = {
    Start: from > 0 && { from: 0 },
    Earlier: from > 0 && { before: from },
    Later: to < size && { from: to },
    End: to < size && {},
  };
  return (
    <>
      {(to - from < size || readable) && (
        <div class="buttons pager">
          {to - from < size && [
            Object.entries(moves).map(([label, move]) => (
              <button key={label} type="button" disabled={!move} onClick={() => move && setWhere(move)}>
                {label}
              </button>
            )),
            <span key="where" class="dim">
              {grouped(from >> 10)}–{grouped(to >> 10)} of {grouped(size >> 10)} KB
            </span>,
          ]}
          {readable && (
            <button type="button" aria-pressed={raw} onClick={() => setRaw(!raw)}>
              Raw
            </button>
          )}
        </div>
      )}
      {!text.trim() ? (
        <p class="dim">The file is empty.</p>
      ) : name.endsWith('.patch') ? (
        <Diff text={text} />
      ) : (
        <pre>{(!raw && readable) || text}</pre>
      )}
    </>
  );
}
