import { realpathSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as z from 'zod';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { INVOCATION } from '../../../activities/agents/transcripts.ts';
import { type AgentEvent, PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { UserError } from '../../../domain/errors.ts';
import { oneLine, printable } from '../../../domain/text.ts';
import { mask } from '../../../workspace/secrets/mask.ts';
import { readLinesIn } from '../../../workspace/store/run-files/logs.ts';
import type { ActionContext } from '../actions.ts';
import { layoutOf } from '../status/past-runs.ts';
import { readJson } from './bundles.ts';

const PAGE_BYTES = 256 << 10;

/** A range of bytes from a run file. */
export interface FilePage {
  text: string;
  from: number;
  to: number;
  size: number;
  /** For a transcript, the agent's messages and tool calls in this range. Null for other files. */
  events: AgentEvent[] | null;
}

/**
 * Reads one page of a file in `.ralph/history`. Refuses any path that leads outside that folder, including
 * through a symlink.
 */
export function readFilePage(
  { checkout, cwd }: ActionContext,
  name: string,
  where: { before?: number; from?: number },
): FilePage {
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

  const before = where.from === undefined ? (where.before ?? stat.size) : where.from + PAGE_BYTES;
  const part = readLinesIn(path, where.from ?? Math.max(before - PAGE_BYTES, 0), before);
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
