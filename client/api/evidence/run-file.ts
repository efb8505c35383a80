import { realpathSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { INVOCATION } from '../../../activities/agents/transcripts/files.ts';
import { type AgentEvent, PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, printable } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { readLinesIn } from '../../../workspace/store/run-files/logs.ts';
import type { ActionContext } from '../actions.ts';
import { layoutOf } from '../status/past-runs.ts';
import { readJson } from './bundles.ts';

const PAGE_BYTES = 256 << 10;
const TAIL_BYTES = 8 << 10;

/** A range of bytes from a run file. */
export interface FilePage {
  text: string;
  from: number;
  to: number;
  size: number;
  /** For a transcript, the agent's messages and tool calls in this range. Null for other files. */
  events: AgentEvent[] | null;
}

/** By default, the end of the file. */
export interface PageChoice {
  before?: number;
  from?: number;
  /** Only the last few lines. */
  tail?: boolean;
  /** The lines of the whole file that contain this text, in any case, for as long as they fit on a page. */
  find?: string;
}

type Part = Pick<FilePage, 'text' | 'from' | 'to'>;

function readPart(path: string, size: number, { from, before = size, tail }: PageChoice): Part {
  const end = from === undefined ? before : from + PAGE_BYTES;
  return readLinesIn(path, from ?? Math.max(end - (tail ? TAIL_BYTES : PAGE_BYTES), 0), end);
}

/** A line counts only if it still matches once it is masked, so that a search cannot reveal a secret. */
function findLines(path: string, size: number, wanted: string): Part {
  const matches = (text: string): boolean => text.toLowerCase().includes(wanted.toLowerCase());
  const found = { text: '', from: 0, to: 0 };
  while (found.to < size && found.text.length < PAGE_BYTES) {
    const { text, to } = readLinesIn(path, found.to, found.to + PAGE_BYTES);
    if (to <= found.to) break;
    found.to = to;
    if (matches(text)) for (const line of mask(text).split('\n').filter(matches)) found.text += `${line}\n`;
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

  const part = where.find ? findLines(path, stat.size, where.find) : readPart(path, stat.size, where);
  const text = printable(mask(part.text));
  const provider =
    /\/transcript(?:-\d+)?\.log$/.test(path) &&
    readJson(join(path, '..', INVOCATION), z.object({ provider: z.enum(PROVIDER_NAMES) }))?.provider;
  const reader =
    provider && provider !== 'command' && provider !== 'ide' ? PROVIDERS[provider].reader() : undefined;
  return {
    ...part,
    text,
    size: stat.size,
    events: reader ? text.split('\n').flatMap((line) => reader.line(line)) : null,
  };
}
