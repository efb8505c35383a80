import { failureExcerpt } from '../../api/agent/format.ts';
import { chatEvents } from '../../api/format/details.ts';
import { describeUsage, oneLine, plural, shorten } from '../../api/format/index.ts';
import type { ChatEvent, TranscriptEntry } from '../../api/types.ts';
import { paint, plain, print, printJson } from '../output/terminal.ts';
import { changedFilesLines, diffLines } from './changes.ts';
import { describeQuestion, indented } from './confirmation.ts';
import { WaitingLine } from './waiting.ts';

const DIFF_LINES = 40;
const FAILURE_CHARACTERS = 1500;
const FAILURE_LINES = 24;
const SUCCESS_LINES = 4;
/** Blank lines, and the lines of TAP output that say nothing about a failure. */
const NOISE =
  /^\s*(?:$|---$|\.\.\.$|TAP version |# (?:Subtest:|suites|cancelled 0|skipped 0|todo 0|duration_ms)|(?:duration_ms|failureType|operator|stack): |code: 'ERR_ASSERTION'|name: 'AssertionError'|1\.\.\d+$)/;

type ToolEvent = Extract<ChatEvent, { event: 'tool' }>;

/** Prints a conversation as it happens. */
export class ChatView {
  /** What undoes the latest request, if that is not the `checkpoint revert` command. */
  undoCommand: string | undefined;
  /** The calls of the last reply. Each is shown when its turn comes, so that its result is right below it. */
  private calls: ToolEvent[] = [];
  private shownCalls = new Set<number>();
  /**
   * `streamed` is the part of the current reply that has been printed. `lastText` is the last complete reply.
   */
  private streamed = '';
  private lastText = '';

  constructor(private readonly options: { json: boolean; verbose: boolean; dryRun: boolean; cwd: string }) {}

  /** Shows entries as they arrive, and between them that the agent is at work. The caller shows a question. */
  async follow(entries: AsyncIterable<TranscriptEntry>): Promise<void> {
    const waiting = new WaitingLine();
    try {
      for await (const entry of entries) {
        waiting.stop();
        if (entry.type !== 'question') this.show(entry);
        if (!this.options.json && !this.streamed && entry.type !== 'end') waiting.start();
      }
    } finally {
      waiting.stop();
    }
  }

  show(entry: TranscriptEntry): void {
    if (entry.type === 'delta') {
      if (!this.options.json) process.stdout.write(plain(entry.text));
      this.streamed += entry.text;
      return;
    }
    const events = chatEvents(entry);
    if (this.options.json) {
      for (const event of events) printJson(event);
      return;
    }
    if (entry.type === 'reply') {
      this.calls = events.filter((event) => event.event === 'tool');
      this.shownCalls.clear();
    } else if (entry.type === 'question' && entry.confirms) this.shownCalls.add(entry.call);
    else if ('call' in entry) this.showCall(entry.call);
    for (const event of events) if (event.event !== 'tool') this.showEvent(event);
  }

  private showCall(index: number): void {
    const call = this.calls[index];
    if (call && !this.shownCalls.has(index)) this.showEvent(call);
    this.shownCalls.add(index);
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
    const { verbose, dryRun, cwd } = this.options;
    switch (event.event) {
      case 'text':
        return [plain(event.text)];
      case 'tool': {
        const whole = verbose || (dryRun && event.name === 'run_command');
        const target = whole ? event.input : oneLine(event.target.replaceAll(`${cwd}/`, ''), 100);
        return [`${paint('cyan', `▸ ${event.name}`)} ${plain(target)}`.trimEnd()];
      }
      case 'tool_result': {
        const most = verbose || dryRun ? Number.POSITIVE_INFINITY : DIFF_LINES;
        return [
          ...(verbose ? [paint(event.failed ? 'red' : 'dim', indented(event.output))] : resultLines(event)),
          ...(event.diffs ?? []).flatMap((diff) => diffLines(diff, most)),
        ];
      }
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
          ...(undo ? changedFilesLines(undo, this.undoCommand) : []),
          closing,
        ];
      }
      default:
        return [];
    }
  }
}

/** The first line of an error. For a command, also what explains its failure, or else the end of its output. */
function resultLines({ failed, output, ranCommand }: Extract<ChatEvent, { event: 'tool_result' }>): string[] {
  const [first = '', ...rest] = output.split('\n');
  const heading = failed ? [paint('red', `  ✗ ${oneLine(first, ranCommand ? 600 : 200)}`)] : [];
  if (!ranCommand) return heading;
  const lines = rest.filter((line) => !NOISE.test(line));
  const printed =
    failed && lines.length > 0 ? failureExcerpt(lines.join('\n'), FAILURE_CHARACTERS).split('\n') : lines;
  const [head, tail] = failed ? [FAILURE_LINES - SUCCESS_LINES, SUCCESS_LINES] : [0, SUCCESS_LINES];
  const omitted = printed.length - head - tail;
  const shown = omitted > 1 ? printed.toSpliced(head, omitted, `… ${plural(omitted, 'line')}`) : printed;
  return [...heading, ...shown.map((line) => paint('dim', indented(shorten(line, 200))))];
}
