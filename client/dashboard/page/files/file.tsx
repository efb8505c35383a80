import { useState } from 'preact/hooks';
import type { FilePage, PageChoice } from '../../../api/evidence/run-file.ts';
import { grouped, plural } from '../../../api/format/index.ts';
import { Empty, Problem } from '../components/basic.tsx';
import { CopyButton } from '../components/copy.tsx';
import { useRequest } from '../data/requests.ts';
import { useNow } from '../data/run.ts';
import { Diff } from './diff.tsx';
import { useFollowing } from './live-output.tsx';

type Place = Pick<PageChoice, 'from' | 'before'>;
const MOST_MARKS = 2000;

function Marked({ text, wanted }: { text: string; wanted: string }) {
  const parts = text.split(new RegExp(`(${wanted.replace(/[^\w\s]/g, '\\$&')})`, 'i'));
  const marked = parts
    .slice(0, 2 * MOST_MARKS)
    .map((part, index) => (index % 2 === 1 ? <mark key={`${index} ${part}`}>{part}</mark> : part));
  return <>{[...marked, parts.slice(2 * MOST_MARKS).join('')]}</>;
}

function Pager({ page: { from, to, size }, onMove }: { page: FilePage; onMove(place: Place): void }) {
  const moves = {
    Start: from > 0 && { from: 0 },
    Earlier: from > 0 && { before: from },
    Later: to < size && { from: to },
    End: to < size && {},
  };
  return (
    <>
      {Object.entries(moves).map(([label, move]) => (
        <button key={label} type="button" disabled={!move} onClick={() => move && onMove(move)}>
          {label}
        </button>
      ))}
      <span class="dim">
        {grouped(from >> 10)}–{grouped(to >> 10)} of {grouped(size >> 10)} KB
      </span>
    </>
  );
}

function Text({ text, wanted, atEnd }: { text: string; wanted: string; atEnd: boolean }) {
  return <pre {...useFollowing(atEnd)}>{wanted ? <Marked text={text} wanted={wanted} /> : text}</pre>;
}

function describeMatches({ text, to, size }: FilePage): string {
  const lines = text.split('\n').length - 1;
  return lines === 0
    ? 'No line matches.'
    : `${to < size ? 'The first ' : ''}${plural(lines, 'matching line')}`;
}

/** Shows a run file one page at a time, so that any size works. A log opens at its end. A search covers the whole file. */
export function File({ name, live = false }: { name: string; live?: boolean }) {
  const now = useNow();
  const isLog = name.endsWith('.log');
  const [place, setPlace] = useState<Place>(isLog ? {} : { from: 0 });
  const [raw, setRaw] = useState(false);
  const [wanted, setWanted] = useState('');
  const query = { name, ...(wanted ? { find: wanted } : place), ...(raw && { raw: 1 }) };
  const { value: page, error } = useRequest<FilePage>(
    'file',
    query,
    live && !wanted && Math.floor(now / 1000),
  );
  const isDiff = name.endsWith('.patch');
  const text = page?.text ?? '';
  const isPaged = !!page && !wanted && page.to - page.from < page.size;
  if (error) return <Problem message={error.message} next={error.next} />;
  if (page?.size === 0) return <p class="dim">{isDiff ? 'No file was changed.' : 'There is no output.'}</p>;
  return (
    <>
      {(!isDiff || isPaged) && (
        <div class="buttons">
          {!isDiff && (
            <input
              type="search"
              aria-label="Search the file"
              placeholder="Search"
              value={wanted}
              onInput={({ currentTarget }) => setWanted(currentTarget.value)}
            />
          )}
          <CopyButton text={text} label={isPaged ? 'Copy this part' : 'Copy'} />
          {page?.isStream && (
            <button type="button" aria-pressed={raw} onClick={() => setRaw(!raw)}>
              Raw
            </button>
          )}
          {isPaged && <Pager page={page} onMove={setPlace} />}
          {page && wanted && (
            <span class="dim" role="status">
              {describeMatches(page)}
            </span>
          )}
        </div>
      )}
      {!page && <Empty>Loading…</Empty>}
      {text &&
        (isDiff ? (
          <Diff text={text} />
        ) : (
          <Text text={text} wanted={wanted} atEnd={isLog && !wanted && place.from === undefined} />
        ))}
    </>
  );
}
