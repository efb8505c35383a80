// Node's line editor sends a line at each line break, even in a paste. So pastes are taken out of its input.

export const BRACKETED_PASTE = { on: '\x1b[?2004h', off: '\x1b[?2004l' };
const [START, END] = ['\x1b[200~', '\x1b[201~'];
const CTRL_C = '\x03';
const ALT_ENTER = '\x1b\r';
/** In a terminal that does not mark pastes, lines that arrive within this time of each other were pasted. */
const UNMARKED_MS = 25;
/** A marked paste counts as complete after this long without input, in case its end was lost. */
const MARKED_MS = 2000;
const MAX_INLINE_CHARACTERS = 500;

/** Keeps the pastes that a one-line editor cannot hold, and gives the editor a label for each. */
export class Pastes {
  private readonly texts = new Map<string, string>();

  /** Returns the text to put in the editor. */
  add(pasted: string): string {
    const text = pasted.replace(/\r\n?/g, '\n').replace(/\n+$/, '');
    if (text.length <= MAX_INLINE_CHARACTERS && !/\p{Cc}/u.test(text)) return text;
    const lines = text.split('\n').length;
    const label = `[Paste ${this.texts.size + 1}: ${lines > 1 ? `${lines} lines` : `${text.length} characters`}]`;
    this.texts.set(label, text);
    return label;
  }

  expand(message: string): string {
    return message.replace(/\[Paste \d+: \d+ \w+\]/g, (label) => this.texts.get(label) ?? label);
  }
}

/** Passes a terminal's input on to `write`, with each paste as text that has no Enter in it. */
export class PasteFilter {
  private pending = '';
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly pastes: Pastes,
    private readonly write: (keys: string) => void,
  ) {}

  push(chunk: string): void {
    this.stop();
    this.pending += chunk;
    for (;;) {
      const start = this.pending.indexOf(START);
      const end = start < 0 ? -1 : this.pending.indexOf(END, start);
      if (end < 0) break;
      const { pending } = this;
      this.pending = pending.slice(end + END.length);
      this.writeKeys(pending.slice(0, start));
      this.write(this.pastes.add(pending.slice(start + START.length, end)));
    }
    // An Enter that arrives by itself was typed, however soon other keys follow.
    if (this.pending === '\r') this.flush();
    if (this.pending.includes(START)) this.timer = setTimeout(() => this.push(END), MARKED_MS);
    else if (/[\r\n]/.test(this.pending) || this.pending.includes('\x1b'))
      this.timer = setTimeout(() => this.flush(), UNMARKED_MS);
    else this.flush();
  }

  stop(): void {
    clearTimeout(this.timer);
  }

  private flush(): void {
    const { pending } = this;
    this.pending = '';
    const hasSeveralLines = /[\r\n][^\r\n]/.test(pending) && !pending.includes(CTRL_C);
    if (hasSeveralLines) this.write(this.pastes.add(pending));
    else this.writeKeys(pending);
  }

  private writeKeys(keys: string): void {
    if (keys) this.write(keys.replaceAll(ALT_ENTER, '\\\r'));
  }
}
