import { realpathSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, printable } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { readLinesIn } from '../../../workspace/store/run-files/logs.ts';
import type { ActionContext } from '../actions.ts';
import { layoutOf } from '../status/runs/past-runs.ts';
import { readableTranscript } from './transcript.ts';

const PAGE_BYTES = 256 << 10;
const TAIL_BYTES = 8 << 10;

/** A range of bytes from a run file. */
export interface FilePage {
  text: string;
  from: number;
  to: number;
  size: number;
  /** The file is an agent's stream of JSON. Unless `raw` was asked for, `text` has its messages and tool calls. */
  isStream: boolean;
}

/** By default, the end of the file. */
export interface PageChoice {
  before?: number;
  from?: number;
  /** Only the last few lines. */
  tail?: boolean;
  /** The lines of the whole file that contain this text, in any case, for as long as they fit on a page. */
  find?: string;
  raw?: boolean;
}

type Part = Pick<FilePage, 'text' | 'from' | 'to'>;

function readPart(path: string, size: number, { from, before = size, tail }: PageChoice): Part {
  const end = from === undefined ? before : from + PAGE_BYTES;
  return readLinesIn(path, from ?? Math.max(end - (tail ? TAIL_BYTES : PAGE_BYTES), 0), end);
}

/** A line counts only if it still matches once it is masked, so that a search cannot reveal a secret. */
function findLines(path: string, size: number, wanted: string, show: (text: string) => string): Part {
  const has = (text: string, part: string): boolean => text.toLowerCase().includes(part.toLowerCase());
  // Masking and parsing are slow, so they skip text that lacks the longest word. JSON does not escape such a word.
  const [word = ''] = (wanted.match(/\w+/g) ?? []).toSorted((a, b) => b.length - a.length);
  const found = { text: '', from: 0, to: 0 };
  while (found.to < size && found.text.length < PAGE_BYTES) {
    const { text, to } = readLinesIn(path, found.to, found.to + PAGE_BYTES);
    if (to <= found.to) break;
    found.to = to;
    if (!has(text, word)) continue;
    for (const line of show(text).split('\n')) if (has(line, wanted)) found.text += `${line}\n`;
  }
  return found;
}

/**
 * Reads one page of a file in `.ralph/history`. Refuses any path that leads outside that folder, including
 * through a symlink.
 */
export function readFilePage({ checkout, cwd }: ActionContext, name: string, where: PageChoice): FilePage {
  const { history } = layoutOf(checkout, cwd);
  const top =
    statSync(history, { throwIfNoEntry: false }) && join(realpathSync.native(join(history, '..')), 'history');
  const asked = join(history, name.replaceAll('\0', ''));
  const stat = statSync(asked, { throwIfNoEntry: false });
  const path = stat?.isFile() ? realpathSync.native(asked) : '';
  if (!top || !stat || !path || relative(top, path).startsWith('..'))
    throw new UserError(
      `There is no file ${oneLine(name)} in .ralph/history.`,
      'It may have been pruned; see the setting `keep_runs`.',
    );

  const readable = /\/transcript(?:-\d+)?\.log$/.test(path) ? readableTranscript(dirname(path)) : undefined;
  const show = (text: string): string => {
    const masked = printable(mask(text));
    // An agent that fails at its start prints no JSON.
    return (!where.raw && readable?.(masked)) || masked;
  };
  const facts = { size: stat.size, isStream: !!readable };
  if (where.find) return { ...findLines(path, stat.size, where.find, show), ...facts };
  const part = readPart(path, stat.size, where);
  return { ...part, text: show(part.text), ...facts };
}
