import { formatDuration } from '../../api/format/index.ts';
import { isTerminal, paint } from '../output/terminal.ts';

const ERASE_LINE = '\r\x1b[K';

/** A line that counts the seconds for which the agent has shown nothing. It appears only on a terminal. */
export class WaitingLine {
  private timer: NodeJS.Timeout | undefined;
  private isShown = false;

  start(): void {
    this.stop();
    if (!isTerminal()) return;
    const startedAt = Date.now();
    this.timer = setInterval(() => {
      const text = `Working for ${formatDuration(Date.now() - startedAt)}. Ctrl-C interrupts.`;
      process.stdout.write(ERASE_LINE + paint('dim', text.slice(0, (process.stdout.columns || 80) - 1)));
      this.isShown = true;
    }, 1000);
  }

  stop(): void {
    clearInterval(this.timer);
    if (this.isShown) process.stdout.write(ERASE_LINE);
    this.isShown = false;
  }
}
