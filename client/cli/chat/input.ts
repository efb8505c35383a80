import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import { isTerminal } from '../output/terminal.ts';
import { BRACKETED_PASTE, PasteFilter, Pastes } from './paste.ts';

export const INTERRUPT = Symbol('Ctrl-C');
/** A line of input, Ctrl-C, or null at the end of the input. */
export type TypedLine = string | null | typeof INTERRUPT;

/** Typed-ahead input is discarded until no key has arrived for this long. */
const QUIET_MS = 150;

/** Reads what the user types, or what a script pipes in. */
export class ChatInput {
  private history: string[] = [];
  private piped: AsyncIterator<string> | undefined;

  private readonly pastes = new Pastes();

  constructor(readonly output: NodeJS.WriteStream) {}

  /** `commands` are completed with Tab. Only a line that is read with them enters the history. */
  async read(prompt: string, commands?: readonly string[]): Promise<TypedLine> {
    if (process.stdin.isTTY) return this.edit(prompt, commands);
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
   * works. A line that ends with a backslash continues on the next.
   */
  private edit(prompt: string, commands?: readonly string[]): Promise<TypedLine> {
    const keys = new PassThrough();
    const editor = createInterface({
      input: keys,
      output: this.output,
      prompt,
      terminal: !!this.output.isTTY,
      history: commands ? this.history : [],
      historySize: 200,
      completer: (line: string) => [commands?.filter((one) => line && one.startsWith(line)) ?? [], line],
    });
    let release = this.capture(keys);
    const lines: string[] = [];
    let typed: TypedLine = null;
    editor.on('line', (line) => {
      if (typed !== null) return;
      lines.push(line.replace(/\\$/, ''));
      if (line.endsWith('\\')) {
        editor.setPrompt('.. ');
        editor.prompt();
        return;
      }
      typed = this.pastes.expand(lines.join('\n')).trim();
      editor.close();
    });
    editor.on('SIGINT', () => {
      typed = editor.line || lines.length > 0 ? '' : INTERRUPT;
      this.output.write('\n');
      editor.close();
    });
    editor.on('SIGTSTP', () => {
      release();
      // This call returns when the shell continues the process.
      process.kill(process.pid, 'SIGTSTP');
      release = this.capture(keys);
      editor.prompt(true);
    });
    editor.prompt();
    return new Promise((resolve) =>
      editor.on('close', () => {
        release();
        if (typed === null) this.output.write('\n');
        resolve(typed);
      }),
    );
  }

  /** Sends the terminal's keys and pastes to `keys`. Returns a function that restores the terminal. */
  private capture(keys: PassThrough): () => void {
    const { stdin } = process;
    const filter = new PasteFilter(this.pastes, (text) => keys.write(text));
    const decoder = new StringDecoder();
    const onData = (chunk: Buffer): void => filter.push(decoder.write(chunk));
    const onEnd = (): void => void keys.end();
    const setPasteMode = (mode: 'on' | 'off'): void =>
      void (isTerminal(this.output) && this.output.write(BRACKETED_PASTE[mode]));
    // If the editor has no terminal to write to, the terminal must echo the keys itself.
    stdin.setRawMode(!!this.output.isTTY).on('data', onData).on('end', onEnd).resume();
    setPasteMode('on');
    return () => {
      filter.stop();
      setPasteMode('off');
      stdin.off('data', onData).off('end', onEnd).pause().setRawMode(false);
    };
  }
}
