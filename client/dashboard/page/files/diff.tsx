import parseDiff from 'parse-diff';
import { useMemo } from 'preact/hooks';
import { highlightLines } from './highlight.tsx';

const SIGNS = { add: '+', del: '−', normal: ' ' };

function Hunk({ path, chunk }: { path: string; chunk: parseDiff.Chunk }) {
  // A line that begins with a backslash only says that the file ends without a newline.
  const changes = chunk.changes.filter(({ content }) => !content.startsWith('\\'));
  // Each side is highlighted as a whole, so that a comment or a string can span lines.
  const side = (without: string) =>
    highlightLines(
      path,
      changes.flatMap(({ type, content }) => (type === without ? [] : content.slice(1))),
    ).values();
  const [before, after] = [side('add'), side('del')];
  return (
    <tbody>
      <tr class="hunk">
        <td colSpan={4}>{chunk.content}</td>
      </tr>
      {changes.map((change) => {
        const [old, now] =
          change.type === 'normal'
            ? [change.ln1, change.ln2]
            : change.type === 'add'
              ? ['', change.ln]
              : [change.ln, ''];
        const [oldCode, newCode] = [
          change.type !== 'add' && before.next().value,
          change.type !== 'del' && after.next().value,
        ];
        return (
          <tr key={`${old} ${now}`} class={change.type}>
            <td>{old}</td>
            <td>{now}</td>
            <td>{SIGNS[change.type]}</td>
            <td>{change.type === 'del' ? oldCode : newCode}</td>
          </tr>
        );
      })}
    </tbody>
  );
}

function FileDiff({ file: { from, to, chunks, additions, deletions } }: { file: parseDiff.File }) {
  const paths = [...new Set([from, to].filter((path) => path !== '/dev/null'))];
  return (
    <details class="diff" open>
      <summary>
        <b>{paths.join(' → ')}</b> <span class="plus">+{additions}</span>{' '}
        <span class="minus">−{deletions}</span>
        {chunks.length === 0 && <span class="dim"> binary, empty or only renamed</span>}
      </summary>
      <table>
        {chunks.map((chunk) => (
          <Hunk key={chunk.content} path={paths.at(-1) ?? ''} chunk={chunk} />
        ))}
      </table>
    </details>
  );
}

export function Diff({ text }: { text: string }) {
  return useMemo(() => {
    // A page may begin in the middle of one file's diff.
    const start = text.search(/^diff --git /m);
    return (
      <>
        {start !== 0 && <pre>{start < 0 ? text : text.slice(0, start)}</pre>}
        {(start < 0 ? [] : parseDiff(text.slice(start))).map((file) => (
          <FileDiff key={`${file.from} ${file.to}`} file={file} />
        ))}
      </>
    );
  }, [text]);
}
