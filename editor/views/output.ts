import type * as vscode from 'vscode';
import { eventLines } from '../../client/api/format/events.ts';
import { printable } from '../../client/api/format/index.ts';
import { withEditorActions } from '../advice.ts';
import type { RalphConnection } from '../connection.ts';

/** The events whose text is ralph's own, and may have advice. */
const ADVISING = ['set_aside', 'notice', 'warning'];

/** Writes the run's events to the output channel. */
export function streamEvents(connection: RalphConnection, channel: vscode.OutputChannel): vscode.Disposable {
  return connection.onChange((events) => {
    const tagged = (connection.overview.status?.parallel ?? 1) > 1;
    const lines = events.flatMap((event) => {
      if ('exitCode' in event) return withEditorActions(`${event.message} ${event.next}`);
      const said = eventLines(event, { verbose: true, tagged });
      return ADVISING.includes(event.event) ? said.map(withEditorActions) : said;
    });
    if (lines.length > 0) channel.appendLine(printable(lines.join('\n')));
  });
}
