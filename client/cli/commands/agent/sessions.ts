import { cleanSessions, listSessions } from '../../../api/agent/sessions.ts';
import { openHome } from '../../../api/context.ts';
import { oneLine, plural } from '../../../api/format/index.ts';
import type { GlobalOptions } from '../../options.ts';
import { paint, plain, print, printJson } from '../../output/terminal.ts';

export async function list({ json }: GlobalOptions): Promise<undefined> {
  const sessions = listSessions(openHome());
  if (json) return void printJson({ sessions });
  if (sessions.length === 0) print('There are no sessions. Start one with `ralph agent`.');
  for (const { id, updatedAt, workspace, request, state, turns } of sessions)
    print(
      `${paint('cyan', id)} ${plain(oneLine(request, 70))}`,
      paint(
        'dim',
        `         ${oneLine(state, 40)} · ${plural(turns, 'turn')} · ${updatedAt.slice(0, 10)} · ${workspace}`,
      ),
    );
  return undefined;
}

export async function clean(
  { json }: GlobalOptions,
  { olderThan }: { olderThan: number },
): Promise<undefined> {
  const removed = await cleanSessions(openHome(), olderThan);
  if (json) printJson({ removed });
  else print(`Deleted ${plural(removed.length, 'session')}.`);
  return undefined;
}
