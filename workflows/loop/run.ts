import {
  CancellationScope,
  condition,
  setCurrentDetails,
  upsertSearchAttributes,
} from '@temporalio/workflow';
import type { RunEvent } from '../../domain/reporting/events.ts';
import { withClock } from '../../domain/run/budget.ts';
import type { Command } from '../../domain/run/commands.ts';
import { hookCalls, noticeOf } from '../../domain/run/hooks.ts';
import { phaseOf, type RunState, withNoActiveAgents } from '../../domain/run/state.ts';
import { performLocally } from '../shared/activities.ts';
import type { LoopInput } from '../shared/messages.ts';
import { attributes, runDetails } from '../shared/ui-labels.ts';

/** The loop's state, and the duty to show each change of it in `.ralph/` and in Temporal's UI. */
export class Run {
  state: RunState;
  readonly project: string | null;
  /** Set by a signal or by the end of an agent; cleared when the loop next looks at the plan. */
  nudged = false;
  /** Events that hooks or notices are waiting for. The mirror says so, and viewers wait until there are none. */
  readonly unannounced: RunEvent[] = [];
  /** What the run last ended with, so that a signal that changes nothing does not have it told again. */
  conclusion = '';
  /** Called after each change of the state. */
  readonly watchers = new Set<() => void>();
  /** Set while a child workflow has the state, and so must get the requests. */
  relay: ((request: Command) => void) | undefined;
  private revision: number;
  private untold: RunEvent[] = [];
  private unpublished = true;
  private publishedPhase = '';

  constructor(input: LoopInput) {
    this.state = input.state;
    this.revision = input.revision;
    this.project = input.project;
  }

  update(state: RunState, events: RunEvent[] = []): void {
    this.state = withClock(state, Date.now());
    this.untold.push(...events);
    const awaited = (event: RunEvent): boolean =>
      (state.notifies && noticeOf(event) !== undefined) ||
      hookCalls(event).some(({ hook }) => state.hooks.includes(hook));
    this.unannounced.push(...events.filter(awaited));
    this.unpublished = true;
    setCurrentDetails(runDetails(state));
    for (const watcher of this.watchers) watcher();
  }

  /** Called from the loop's main line only, so that updates reach the mirror in order. */
  async publish(): Promise<void> {
    while (this.unpublished) {
      this.unpublished = false;
      const { state } = this;
      const phase = phaseOf(state);
      if (this.project !== null && phase !== this.publishedPhase) {
        upsertSearchAttributes(attributes({ RalphPhase: phase }));
      }
      this.publishedPhase = phase;
      const request = {
        runId: state.runId,
        revision: ++this.revision,
        state,
        events: this.untold.splice(0),
        announcing: this.unannounced.length > 0,
      };
      await performLocally('mirror', 'Update .ralph/', request);
    }
  }

  /** Waits for long work, publishing what changes meanwhile. The work itself answers to cancellation. */
  async during<Result>(work: Promise<Result>): Promise<Result> {
    let settled = false;
    const markSettled = (): void => {
      settled = true;
    };
    work.then(markSettled, markSettled);
    while (!settled) {
      await this.publish();
      await CancellationScope.nonCancellable(() => condition(() => settled || this.unpublished));
    }
    return work;
  }

  /** Carries on from where a child workflow left off. */
  takeBack({ state, revision }: LoopInput): void {
    this.revision = revision;
    this.update(withNoActiveAgents(state));
  }

  toInput(): LoopInput {
    return { state: this.state, revision: this.revision, project: this.project };
  }
}
