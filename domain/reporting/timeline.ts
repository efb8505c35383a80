import { addUsage, NO_USAGE, tokensOf, type Usage } from '../run/spending/usage.ts';
import type { StampedEvent } from './events.ts';

/** The period during which one agent worked on one task. */
export interface Span {
  sequence: number;
  taskId: string;
  role: 'build' | 'diagnose';
  row: number;
  from: number;
  /** Null while the agent is running. */
  to: number | null;
  outcome: string | null;
}

/** The run's total spending up to a point in time. */
export interface SpendingPoint {
  at: number;
  tokens: number;
  costUsd: number | null;
  estimated?: boolean;
}

const MAX_POINTS = 400;

/** Builds the dashboard's timeline and spending chart from a run's events. */
export class Timeline {
  readonly spans: Span[] = [];
  spending: SpendingPoint[] = [];
  private open: Span[] = [];
  private total: Usage = NO_USAGE;
  /**
   * Each agent's latest usage, keyed by sequence and task. It is reset for a reviewer, whose usage starts
   * from zero.
   */
  private readonly latest = new Map<string, Usage>();

  /** Applies an event. Returns whether the timeline changed. */
  apply(event: StampedEvent): boolean {
    const at = Date.parse(event.timestamp);
    switch (event.event) {
      case 'iteration':
      case 'diagnosing':
        return this.begin(event, at);
      case 'iteration_done':
        return this.end(({ sequence }) => sequence === event.n, at, event.outcome);
      case 'diagnosis':
        return this.end(
          ({ role, taskId }) => role === 'diagnose' && taskId === event.taskId,
          at,
          'diagnosed',
        );
      case 'reviewing':
        for (const { sequence, taskId } of this.open)
          if (taskId === event.taskId) this.latest.delete(`${sequence} ${taskId}`);
        return false;
      case 'usage':
        return this.spend(`${event.n} ${event.taskId}`, event.usage, at);
      case 'warning':
        return (
          event.type === 'diagnosis' &&
          this.end(({ role, taskId }) => role === 'diagnose' && taskId === event.taskId, at, 'failed')
        );
      default:
        return 'exitCode' in event && this.end(() => true, at, 'stopped');
    }
  }

  private begin(event: Extract<StampedEvent, { event: 'iteration' | 'diagnosing' }>, from: number): boolean {
    let row = event.event === 'iteration' ? event.slot : 1;
    if (event.event === 'iteration') this.end((span) => span.row === row, from, 'stopped');
    while (this.open.some((span) => span.row === row)) row++;
    const role = event.event === 'iteration' ? 'build' : 'diagnose';
    const span: Span = { sequence: event.n, taskId: event.taskId, role, row, from, to: null, outcome: null };
    this.spans.push(span);
    this.open.push(span);
    return true;
  }

  private end(which: (span: Span) => boolean, to: number, outcome: string): boolean {
    for (const span of this.open.filter(which)) Object.assign(span, { to, outcome });
    this.open = this.open.filter((span) => span.to === null);
    return true;
  }

  private spend(agent: string, usage: Usage, at: number): boolean {
    const before = this.latest.get(agent) ?? NO_USAGE;
    this.latest.set(agent, usage);
    this.total = addUsage(this.total, {
      inputTokens: usage.inputTokens - before.inputTokens,
      outputTokens: usage.outputTokens - before.outputTokens,
      costUsd: usage.costUsd === null ? null : usage.costUsd - (before.costUsd ?? 0),
      estimated: usage.estimated,
    });
    if (this.spending.length >= MAX_POINTS)
      this.spending = this.spending.filter((_, index) => index % 2 === 1);
    this.spending.push({
      at,
      tokens: tokensOf(this.total),
      costUsd: this.total.costUsd,
      ...(usage.estimated && { estimated: true }),
    });
    return true;
  }
}
