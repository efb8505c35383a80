import { chatEvents, describeUndo } from '../../api/format/details.ts';
import { describeUsage, oneLine } from '../../api/format/index.ts';
import type { ChatEvent, TranscriptEntry } from '../../api/types.ts';
import { paint, plain, print, printJson } from '../output/terminal.ts';

/** Prints a conversation as it happens. */
export class ChatView {
  /**
   * `streamed` is the part of the current reply that has been printed. `lastText` is the last complete reply.
   */
  private streamed = '';
  private lastText = '';

  constructor(private readonly options: { json: boolean; verbose: boolean; dryRun: boolean }) {}

  show(entry: TranscriptEntry): void {
    if (entry.type === 'delta') {
      if (!this.options.json) process.stdout.write(plain(entry.text));
      this.streamed += entry.text;
      return;
    }
    for (const event of chatEvents(entry)) this.showEvent(event);
  }

  showEvent(event: ChatEvent): void {
    if (this.options.json) {
      printJson(event);
      return;
    }
    const { streamed } = this;
    this.streamed = '';
    if (event.event === 'text') this.lastText = event.text;
    if (event.event === 'text' && event.text.startsWith(streamed))
      print(plain(event.text.slice(streamed.length)).trimEnd());
    else print(...(streamed ? [''] : []), ...this.linesOf(event));
  }

  private linesOf(event: ChatEvent): string[] {
    const { verbose, dryRun } = this.options;
    switch (event.event) {
      case 'text':
        return [plain(event.text)];
      case 'tool':
        return [
          `${paint('cyan', `▸ ${event.name}`)} ${plain(verbose || (dryRun && !event.name.includes('read')) ? event.input : oneLine(event.target, 100))}`.trimEnd(),
        ];
      case 'tool_result':
        if (verbose) return [paint(event.failed ? 'red' : 'dim', indented(event.output))];
        return event.failed ? [paint('red', `  ✗ ${oneLine(event.output.split('\n')[0] ?? '', 160)}`)] : [];
      case 'nudge':
        return verbose ? [paint('dim', `ralph: ${event.text}`)] : [];
      case 'notice':
        return [paint('yellow', event.message)];
      case 'question':
        return [describeQuestion(event)];
      case 'ended': {
        const { outcome, message, answer, usage, undo } = event;
        const succeeded = outcome === 'done' || outcome === 'finished';
        const closing = `${paint(succeeded ? 'green' : 'yellow', `${succeeded ? '✓' : '!'} ${message}`)} ${paint('dim', `· ${describeUsage(usage)}`)}`;
        return [
          ...(answer && answer.trim() !== this.lastText.trim() ? [plain(answer)] : []),
          ...(undo ? [plain(describeUndo(undo))] : []),
          closing,
        ];
      }
      default:
        return [];
    }
  }
}

const indented = (text: string): string => text.replace(/^/gm, '    ');

export function describeQuestion({ text, confirms }: { text: string; confirms: boolean }): string {
  return confirms
    ? `${paint('bold', 'The agent wants to run:')}\n${indented(visible(text))}`
    : paint('bold', text);
}

/** The prompt for a command. It says so if the start of the command has scrolled off the screen. */
export function confirmationPrompt(command: string, { rows = 24, columns = 80 }: NodeJS.WriteStream): string {
  const height = indented(visible(command))
    .split('\n')
    .reduce((sum, line) => sum + Math.ceil(line.replaceAll('\t', ' '.repeat(8)).length / (columns || 80)), 0);
  const warning =
    height + 2 > (rows || 24) ? `The command fills ${height} lines. Scroll up to read all of it. ` : '';
  return `${warning}Run it? [y/N] `;
}

/**
 * Escapes control characters instead of dropping them, because the user must see the whole command before
 * confirming it.
 */
const visible = (command: string): string =>
  command.replace(
    /[^\P{C}\n\t]|[\u2028\u2029]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
