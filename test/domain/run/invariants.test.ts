import fc from 'fast-check';
import { expect, test } from 'vitest';
import { attemptEnded } from '../../../domain/attempt/end.ts';
import { failure } from '../../../domain/attempt/failure.ts';
import { conflictIn, outcomeOfError } from '../../../domain/attempt/outcome.ts';
import { attemptStarted } from '../../../domain/attempt/start.ts';
import { buildGraph } from '../../../domain/plan/graph.ts';
import { newTask } from '../../../domain/plan/task.ts';
import { CATEGORIES, chooseRemedy } from '../../../domain/recovery/playbook.ts';
import { diagnosisStarted } from '../../../domain/recovery/remediation.ts';
import { applyCommand } from '../../../domain/run/apply-command.ts';
import { rejectionOf } from '../../../domain/run/commands.ts';
import { runStateSchema } from '../../../domain/run/schema.ts';
import { NO_USAGE } from '../../../domain/run/spending/usage.ts';
import { isClosed, lastAllowedAttempt, recordOf } from '../../../domain/run/state.ts';
import {
  agentEnded,
  editsWritten,
  interrupted,
  projectChecked,
  withOutdatedAgentsCancelled,
  withSchedule,
} from '../../../domain/run/transitions.ts';
import { nextStep } from '../../../domain/scheduling/next-step.ts';
import { scheduleSnapshot, schedulingInput } from '../../../domain/scheduling/schedule-snapshot.ts';
import {
  BUSY,
  diagnose,
  diagnosisOf,
  landed,
  refused,
  THREE_REFUSALS,
  UNUSABLE,
} from '../../support/reducers.ts';
import { stateOf } from '../../support/state.ts';

const IDS = ['A', 'B', 'C', 'D'];
const taskId = fc.constantFrom(...IDS);

const commands = fc.oneof(
  fc.record({ kind: fc.constantFrom('pause', 'resume', 'resume', 'stop', 'wake', 'proceed') }),
  fc.record({
    kind: fc.constantFrom('skip', 'requeue', 'approve', 'diagnose', 'recover', 'release'),
    taskId,
  }),
  taskId.map((id) => ({ kind: 'requeue', taskId: id, hint: 'Try X.' })),
  taskId.map((id) => ({ kind: 'submit', taskId: id, commit: 'work', alreadyCommitted: false })),
  fc.integer({ min: 1, max: 3 }).map((parallel) => ({ kind: 'limit', parallel })),
);
const INTERRUPTIONS = [
  { kind: 'stopped' },
  { kind: 'over_budget' },
  BUSY,
  UNUSABLE,
  { ...BUSY, recheck: { why: 'finished' } },
];
const outcomes = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.constantFrom(
      ...THREE_REFUSALS,
      refused('d', { approvable: true }),
      outcomeOfError('broken'),
    ),
  },
  fc.constantFrom(landed(), conflictIn(['a.js']), { kind: 'blocked', failure: failure('question', 'Why?') }),
  fc.constantFrom(...INTERRUPTIONS, { kind: 'stale_base' }, { kind: 'lost' }),
);
const actions = fc.oneof(fc.record({ command: commands }), {
  weight: 3,
  arbitrary: fc.record({ agent: fc.nat(2), outcome: outcomes, category: fc.constantFrom(...CATEGORIES) }),
});
const settings = fc.record({
  providers: fc.constantFrom(['claude'], ['claude', 'codex']),
  diagnoses: fc.boolean(),
  autonomous: fc.boolean(),
  limits: fc.record({
    parallel: fc.integer({ min: 1, max: 3 }),
    attemptsPerTask: fc.integer({ min: 1, max: 3 }),
    iterations: fc.option(fc.integer({ min: 5, max: 30 }), { freq: 2 }),
  }),
});

/** Plays the part of the loop's workflow, on a plan that is kept in memory. */
class SimulatedRun {
  now = 0;
  tasks = new Map(
    IDS.map((id) => [id, newTask({ id, title: id, line: 1, dependsOn: id === 'D' ? ['A'] : [] })]),
  );
  remedyContexts = new Map();

  constructor(state) {
    this.state = state;
  }

  sync() {
    const { edits } = this.state;
    for (const edit of edits) {
      const task = this.tasks.get(edit.taskId);
      if (edit.status && task.status !== 'done') task.status = edit.status;
    }
    const graph = buildGraph([...this.tasks.values()]);
    const schedule = scheduleSnapshot(graph, schedulingInput(this.state), () => 'title.text');
    this.state = editsWritten(
      withOutdatedAgentsCancelled(withSchedule(this.state, schedule), schedule),
      edits.length,
      [],
    );
    return schedule;
  }

  /** Starts agents until the run has to wait or stop. */
  advance() {
    while (!this.state.stopReason) {
      const schedule = this.sync();
      const step = nextStep(this.state, schedule, 'new-head', this.now);
      if (step.kind === 'check-project' || step.kind === 'try-project')
        this.state = projectChecked(this.state, 'new-head', true);
      else if (step.kind === 'stop') this.stop(step.stopReason);
      else if (step.kind !== 'wait') this.startAgent(step);
      else if (step.until === null) return;
      else {
        expect(step.until, 'a wait ends in the future').toBeGreaterThan(this.now);
        this.now = step.until;
      }
    }
  }

  stop(stopReason) {
    expect(this.state.active, 'a run stops with no agent running').toEqual([]);
    this.state = { ...this.state, stopReason, pendingStop: null };
  }

  startAgent(step) {
    const { state: before, now } = this;
    const resources = { ...step, base: 'new-head' };
    const { state, active, context } =
      step.kind === 'attempt'
        ? attemptStarted(before, resources, now)
        : diagnosisStarted(before, step.record, resources, now);
    const { taskId: id, number, sequence } = active.key;
    expect(state.active.length, 'no more agents than `parallel`').toBeLessThanOrEqual(state.limits.parallel);
    expect(before.stopping, 'no agent starts after a stop').toBe(false);
    if (step.kind === 'attempt') {
      expect(number, 'no task exceeds its attempt limit').toBeLessThanOrEqual(lastAllowedAttempt(state, id));
      expect([before.paused, recordOf(state, id).setAside]).toEqual([false, null]);
    }
    this.remedyContexts.set(sequence, context);
    this.state = state;
  }

  send(command) {
    const before = this.state;
    this.state = applyCommand(before, command);
    if (rejectionOf(before, command)) expect(this.state, 'a rejected command changes nothing').toBe(before);
  }

  endAgent({ agent, outcome, category }) {
    const { state: before, now } = this;
    const active = before.active[agent % before.active.length];
    if (!active) return;
    const id = active.key.taskId;
    const isInterruption = INTERRUPTIONS.includes(outcome);
    if (active.role === 'build') {
      if (outcome.kind === 'landed') this.tasks.get(id).status = 'done';
      const result = { outcome: outcome.kind === 'landed' ? landed([id]) : outcome, usage: NO_USAGE };
      this.state = attemptEnded(before, active, result, now);
    } else if (isInterruption)
      this.state = interrupted(agentEnded(before, active, NO_USAGE), active, outcome, now);
    else {
      const remedy = chooseRemedy(diagnosisOf({ category }), this.remedyContexts.get(active.key.sequence));
      this.state = diagnose(agentEnded(before, active, NO_USAGE), remedy, { category }, id);
    }
    if (!isInterruption) return;
    const used = (state) => [state.iterations, recordOf(state, id).attempts];
    expect(used(this.state), 'an interruption uses no attempt').toEqual(used(before));
  }
}

function expectValid(state) {
  const stored = JSON.parse(JSON.stringify(state));
  expect(runStateSchema.parse(stored), 'the state survives being stored').toEqual(state);
  const expectDistinct = (values) => expect([...new Set(values)]).toEqual(values);
  expectDistinct(state.active.map(({ slot }) => slot));
  expectDistinct(state.active.map(({ key }) => key.taskId));
  expectDistinct(state.records.map((record) => record.taskId));
  expect(state.iterations, 'the iteration limit holds').toBeLessThanOrEqual(
    state.limits.iterations ?? Number.POSITIVE_INFINITY,
  );
}

test('any sequence of commands and outcomes keeps the state valid and every limit', () => {
  const sequences = fc.array(actions, { minLength: 30, maxLength: 60 });
  const staysValid = (changes, sequence) => {
    const run = new SimulatedRun(stateOf(changes));
    for (const action of sequence) {
      run.advance();
      const closed = isClosed(run.state);
      if ('command' in action) run.send(action.command);
      else run.endAgent(action);
      expectValid(run.state);
      if (closed) return;
    }
  };

  fc.assert(fc.property(settings, sequences, staysValid), { seed: 1, numRuns: 100 });
});
