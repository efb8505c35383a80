import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

export const INTERRUPT = Symbol('Ctrl-C');
/** A line of input, Ctrl-C, or null at the end of the input. */
export type TypedLine = string | null | typeof INTERRUPT;

/** Lines that arrive within this time of each other were pasted, and form one message. */
const PASTE_MS = 25;
/** Typed-ahead input is discarded until no key has arrived for this long. */
const QUIET_MS = 150;

/** Reads what the user types, or what a script pipes in. */
export class ChatInput {
  private history: string[] = [];
  private piped: AsyncIterator<string> | undefined;

  constructor(readonly output: NodeJS.WriteStream) {}

  async read(prompt: string): Promise<TypedLine> {
    if (process.stdin.isTTY) return this.edit(prompt);
    this.piped ??= createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })[
      Symbol.asyncIterator
    ]();
    const { done, value } = await this.piped.next();
    return done ? null : value.trim();
  }

  /**
   * Discards what was typed on the terminal before now, including an unfinished line, so that it cannot answer
   * a question that the user has not seen. Returns the discarded text.
   */
  async discardTypedAhead(): Promise<string> {
    const { stdin } = process;
    if (!stdin.isTTY) return '';
    let typed = '';
    const collect = (chunk: Buffer): void => {
      typed += chunk;
    };
    // In raw mode the terminal also hands over a line that has not been ended with Enter.
    stdin.setRawMode(true).on('data', collect).resume();
    for (let length = -1; length < typed.length; ) {
      length = typed.length;
      await sleep(QUIET_MS);
      // On a busy machine the timer can fire before the pending input has been read.
      await new Promise(setImmediate);
    }
    stdin.off('data', collect).pause().setRawMode(false);
    return typed;
  }

  /**
   * Reads one message. The line editor is closed afterwards, so that Ctrl-C sends SIGINT while the agent
   * works.
   */
  private edit(prompt: string): Promise<TypedLine> {
    const editor = createInterface({
      input: process.stdin,
      output: this.output,
      prompt,
      history: this.history,
      historySize: 200,
    });
    const lines: string[] = [];
    let typed: TypedLine = null;
    let pasting: NodeJS.Timeout | undefined;
    editor.on('line', (line) => {
      lines.push(line);
      clearTimeout(pasting);
      pasting = setTimeout(() => {
        if (editor.line) return;
        typed = lines.join('\n').trim();
        editor.close();
      }, PASTE_MS);
    });
    editor.on('SIGINT', () => {
      typed = editor.line || lines.length > 0 ? '' : INTERRUPT;
      this.output.write('\n');
      editor.close();
    });
    editor.prompt();
    return new Promise((resolve) =>
      editor.on('close', () => {
        if (typed === null) this.output.write('\n');
        resolve(typed);
      }),
    );
  }
}
