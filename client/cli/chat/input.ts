import { createInterface } from 'node:readline';

export const INTERRUPT = Symbol('Ctrl-C');
/** A line of input, Ctrl-C, or null at the end of the input. */
export type TypedLine = string | null | typeof INTERRUPT;

/** Lines that arrive within this time of each other were pasted, and form one message. */
const PASTE_MS = 25;

/** Reads what the user types, or what a script pipes in. */
export class ChatInput {
  private history: string[] = [];
  private piped: AsyncIterator<string> | undefined;

  constructor(private readonly output: NodeJS.WriteStream) {}

  async read(prompt: string): Promise<TypedLine> {
    if (process.stdin.isTTY) return this.edit(prompt);
    this.piped ??= createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })[
      Symbol.asyncIterator
    ]();
    const { done, value } = await this.piped.next();
    return done ? null : value.trim();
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
