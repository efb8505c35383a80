import { createLogUpdate } from 'log-update';
import stringWidth from 'string-width';
import { isTeamRun, PHASES, waitingFor } from '../../api/format/details.ts';
import { actionOf } from '../../api/format/events.ts';
import {
  addUsage,
  describeUsage,
  formatDuration,
  lastAllowedAttempt,
  NO_USAGE,
  oneLine,
  progressOf,
  proofCounts,
  runLabel,
} from '../../api/format/index.ts';
import type { Frame } from '../../api/status/watch.ts';
import type { ActiveAgent, RunState, Usage } from '../../api/types.ts';
import { paint, printAll } from './terminal.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const BAR_WIDTH = 20;
const RESERVED_LINES = 10;

function truncate(text: string, width: number): string {
  let fitted = oneLine(text, width);
  for (let limit = width; stringWidth(fitted) > width; limit--) fitted = oneLine(text, limit);
  return fitted;
}

const clock = (ms: number): string => formatDuration(Math.floor(ms / 1000) * 1000);

const agentId = (taskId: string | null, candidate: number | undefined): string => `${taskId} ${candidate}`;

/** The lines at the bottom of the terminal that show what the run is doing now. */
export class LiveView {
  private readonly update = createLogUpdate(process.stdout, { showCursor: true });
  /** The latest action of each agent, by `agentId`. */
  private readonly actions = new Map<string, string>();
  private latest = '';
  /**
   * The tasks that have a worker lease on a team's host. The host's event may arrive before the attempt's
   * start event.
   */
  private readonly leased = new Set<string | null>();
  /** The usage of each running agent, by its sequence number. */
  private readonly usages = new Map<number, Usage>();

  constructor(private readonly footer: readonly string[]) {}

  /** Prints `lines` permanently, and redraws the live lines below them. */
  show(frame: Frame, lines: string[]): void {
    const shared = isTeamRun(frame.spec);
    for (const event of frame.events) {
      if (event.event === 'usage') this.usages.set(event.n, event.usage);
      if (event.event === 'seated') this.leased.add(event.taskId);
      if (event.event === 'iteration_done') this.leased.delete(event.taskId);
      const waits = event.event === 'iteration' && shared && !this.leased.has(event.taskId);
      const silent = ['iteration', 'seated', 'check', 'review', 'commit', 'iteration_done'].includes(
        event.event,
      );
      const action = waits ? 'waiting for a free slot' : silent ? '' : actionOf(event);
      if (action === undefined || !('taskId' in event) || event.taskId === undefined) continue;
      this.actions.set(agentId(event.taskId, event.candidate), action);
      this.latest = action;
    }
    if (lines.length > 0) this.clear();
    printAll(lines);
    this.update(this.draw(frame).join('\n'));
  }

  clear(): void {
    this.update.clear();
  }

  private draw({ state, status, trouble }: Frame): string[] {
    const now = Date.now();
    const width = Math.max((process.stdout.columns || 80) - 3, 10);
    const { active } = state;
    const { done, total } = progressOf(status.tasks);
    const filled = total === 0 ? 0 : Math.round((done / total) * BAR_WIDTH);
    const usage = active
      .map(({ key }) => this.usages.get(key.sequence) ?? NO_USAGE)
      .reduce(addUsage, state.usage);
    const totals = `${done}/${total} tasks${proofCounts(status.tasks)} · ${clock(now - state.startedAt)} · ${describeUsage(usage)}`;

    const phase = status.state === 'running' ? '' : `${runLabel(status)} · `;
    const [only] = state.limits.parallel === 1 && active.length === 1 ? active : [];
    const headline = only
      ? phase + describe(state, only, now)
      : active.length > 0
        ? phase + busyHeadline(state)
        : idleHeadline(state, phase, now);
    const details =
      only || active.length === 0
        ? [trouble ?? (only ? undefined : waitingFor(state)?.reason) ?? this.latest]
        : [...this.agentLines(state, now), trouble ?? `merge queue: ${status.queue.join(' ← ') || 'empty'}`];
    return [
      '',
      `${paint('cyan', SPINNER[Math.floor(now / 100) % SPINNER.length] ?? '')} ${paint('bold', truncate(headline, width))}`,
      ...details.map((line) => `  ${paint('dim', truncate(line, width))}`),
      `  ${paint('green', '█'.repeat(filled))}${paint('dim', '░'.repeat(BAR_WIDTH - filled))} ${truncate(totals, Math.max(width - BAR_WIDTH - 1, 10))}`,
      ...this.footer.map((line) => `  ${paint('dim', line)}`),
    ];
  }

  /** One line for each agent, up to as many as fit in the terminal. */
  private agentLines(state: RunState, now: number): string[] {
    const room = Math.max((process.stdout.rows || 24) - RESERVED_LINES, 1);
    const agentLines = state.active
      .toSorted((a, b) => a.slot - b.slot)
      .map((one) => {
        const waits = state.queue.some(({ sequence, hasLock }) => sequence === one.key.sequence && !hasLock);
        const step = waits ? 'waiting to land' : one.verifying ? 'being verified' : '';
        const standing = one.candidate?.standing.is;
        const action =
          standing === 'passed' || standing === 'failed'
            ? `${standing}, and waiting for the choice`
            : this.actions.get(agentId(one.key.taskId, one.candidate?.number)) || step;
        const agent = describe(state, { ...one, title: oneLine(one.title, action ? 30 : 120) }, now);
        return `${one.slot} │ ${[agent, action].filter(Boolean).join(' · ')}`;
      });
    return agentLines.length > room
      ? [...agentLines.slice(0, room - 1), `and ${agentLines.length - room + 1} more`]
      : agentLines;
  }
}

function describe(state: RunState, { role, key, since, title, candidate }: ActiveAgent, now: number): string {
  const doing =
    role === 'build' ? `attempt ${key.number} of ${lastAllowedAttempt(state, key.taskId)}` : 'diagnosis';
  const which = candidate && `candidate ${candidate.number} of ${candidate.of}`;
  return [key.taskId, doing, which, clock(now - since), title].filter(Boolean).join(' · ');
}

function busyHeadline({ active, limits }: RunState): string {
  const verifying = active.filter((agent) => agent.verifying).length;
  const most = active.some(({ candidate }) => candidate) ? '' : ` of ${limits.parallel}`;
  const running = `${active.length - verifying}${most} agents running`;
  return verifying > 0 ? `${running} · ${verifying} being verified` : running;
}

function idleHeadline(state: RunState, phase: string, now: number): string {
  const busy = waitingFor(state);
  if (state.paused) return 'paused · continue with `ralph resume`';
  if (busy) return `waiting ${clock(busy.until - now)} more · \`ralph resume\` tries now`;
  return `${phase}${state.stopReason ? 'running hooks and sending notifications' : PHASES[state.pipeline?.phase ?? 'open']}`;
}
