import { createLogUpdate } from 'log-update';
import stringWidth from 'string-width';
import { waitingFor } from '../../domain/holds.ts';
import { PHASES } from '../../domain/pipeline.ts';
import { lastAllowedAttempt } from '../../domain/run-state.ts';
import { progressOf } from '../../domain/status.ts';
import { formatDuration, oneLine } from '../../domain/text.ts';
import { addUsage, describeUsage, NO_USAGE, type Usage } from '../../domain/usage.ts';
import type { Frame } from '../watch.ts';
import { actionOf } from './event-lines.ts';
import { paint, print } from './output.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const BAR_WIDTH = 20;

function fit(text: string, width: number): string {
  let fitted = oneLine(text, width);
  for (let limit = width; stringWidth(fitted) > width; limit--) fitted = oneLine(text, limit);
  return fitted;
}

const clock = (ms: number): string => formatDuration(Math.floor(ms / 1000) * 1000);

/** The few lines at the foot of the terminal that say what is happening now. */
export class LiveView {
  private readonly update = createLogUpdate(process.stdout, { showCursor: true });
  private action = '';
  private attemptUsage: { n: number; usage: Usage } | undefined;

  constructor(private readonly footer: readonly string[]) {}

  /** Leaves `lines` on the screen, and redraws below them. */
  show(frame: Frame, lines: string[]): void {
    for (const event of frame.events) {
      if (event.event === 'usage') this.attemptUsage = event;
      this.action =
        event.event === 'iteration' || event.event === 'check' ? '' : (actionOf(event) ?? this.action);
    }
    if (lines.length > 0) this.clear();
    print(...lines);
    this.update(this.draw(frame).join('\n'));
  }

  clear(): void {
    this.update.clear();
  }

  private draw({ state, status, trouble }: Frame): string[] {
    const now = Date.now();
    const width = Math.max((process.stdout.columns || 80) - 3, 10);
    const { active } = state;
    const busy = waitingFor(state);
    const { done, total } = progressOf(status.tasks);
    const filled = total === 0 ? 0 : Math.round((done / total) * BAR_WIDTH);
    const current =
      active && this.attemptUsage?.n === active.key.sequence ? this.attemptUsage.usage : NO_USAGE;
    const totals = `${done}/${total} tasks · ${clock(now - state.startedAt)} · ${describeUsage(addUsage(state.usage, current))}`;

    const phase = status.state === 'running' ? '' : `${status.state} · `;
    const doing =
      active?.role === 'build'
        ? `attempt ${active.key.number} of ${lastAllowedAttempt(state, active.key.taskId)}`
        : 'diagnosis';
    const headline = active
      ? phase +
        [active.key.taskId, doing, clock(now - active.since), active.title].filter(Boolean).join(' · ')
      : state.paused
        ? 'paused · `ralph resume` carries on'
        : busy
          ? `waiting ${clock(busy.until - now)} more · \`ralph resume\` tries now`
          : `${phase}${state.ending ? 'running hooks and notices' : PHASES[state.pipeline?.phase ?? 'open']}`;
    return [
      '',
      `${paint('cyan', SPINNER[Math.floor(now / 100) % SPINNER.length] ?? '')} ${paint('bold', fit(headline, width))}`,
      `  ${paint('dim', fit(trouble ?? (active ? this.action : (busy?.reason ?? this.action)), width))}`,
      `  ${paint('green', '█'.repeat(filled))}${paint('dim', '░'.repeat(BAR_WIDTH - filled))} ${fit(totals, Math.max(width - BAR_WIDTH - 1, 10))}`,
      ...this.footer.map((line) => `  ${paint('dim', line)}`),
    ];
  }
}
