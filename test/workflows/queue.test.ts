// The shipped workflows on a real server, over random plans. A commit or a tree is the list of the work in it.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { arrange } from '../../domain/merge-queue/queue.ts';
import { until } from '../support/sandbox.js';
import { buildOf, failedCheck, workflowBench } from '../support/workflows.ts';

const startLoop = workflowBench();

const others = fc.array(fc.nat(), { maxLength: 2 });
const plans = fc.record({
  parallel: fc.integer({ min: 2, max: 6 }),
  specs: fc.array(
    fc.record({
      after: fc.array(fc.nat(), { maxLength: 1 }),
      conflictsWith: others,
      failsWith: others,
      brokenAttempts: fc.constantFrom(0, 0, 0, 1, 2, 9),
      failsByChance: fc.constantFrom(false, false, false, true),
      agentMs: fc.nat(60),
      checkMs: fc.nat(120),
    }),
    { minLength: 6, maxLength: 10 },
  ),
});

const partsOf = (code) => code.split(' ').slice(1);
const idOf = (part) => part.split('#')[0];

async function play({ parallel, specs }) {
  const name = (n) => `T${n % specs.length}`;
  const spec = (id) => specs[Number(id.slice(1))];
  const tasks = specs.map(({ after }, index) => ({
    id: name(index),
    dependsOn: index ? after.map((n) => name(n % index)) : [],
  }));
  const [seen, faults, checked, outcomes] = [new Map(), [], [], new Set()];
  const failedByChance = new Set();
  /** Work clashes only with what its agent has not seen. */
  const clashes = (kind, part, parts) =>
    parts.some(
      (other) =>
        spec(idOf(part))[kind].map(name).includes(idOf(other)) &&
        other !== part &&
        !seen.get(part).includes(other) &&
        !seen.get(other).includes(part),
    );
  const isGreen = (code) =>
    partsOf(code).every(
      (part) =>
        Number(part.split('#')[1]) > spec(idOf(part)).brokenAttempts &&
        !clashes('failsWith', part, partsOf(code)),
    );

  const activities = {
    async build({ input: { key, base } }, world) {
      const { dependsOn } = tasks.find(({ id }) => id === key.taskId);
      if (!dependsOn.every((id) => partsOf(base).map(idOf).includes(id)))
        faults.push(`${key.taskId} began too soon`);
      const { active } = world.state;
      if (active.filter(({ verifying }) => !verifying).length > parallel) faults.push('too many agents');
      if (active.length > 2 * parallel) faults.push('too many tasks');
      const part = `${key.taskId}#${key.number}`;
      seen.set(part, partsOf(base));
      await sleep(spec(key.taskId).agentMs);
      return buildOf(`${base} ${part}`);
    },
    arrangeQueue: async ({ queue, head }) => ({
      entries: await arrange(queue, head, {
        sameCode: (a, b) => a === b,
        merge(entry, onto) {
          const part = partsOf(entry.tree).at(-1);
          const tree = clashes('conflictsWith', part, partsOf(onto)) ? null : `${onto} ${part}`;
          return { onto, tree, commit: tree ?? onto, conflicts: tree ? [] : ['file'] };
        },
      }),
    }),
    async checkCandidate({ inspection: { tree }, input: { key } }) {
      await sleep(spec(key.taskId).checkMs);
      checked.push(tree);
      return isGreen(tree) ? undefined : failedCheck(tree);
    },
    async checkCandidateOnce(request) {
      const { input, inspection } = request;
      const byChance = spec(input.key.taskId).failsByChance && !failedByChance.has(input.key.sequence);
      if (byChance) failedByChance.add(input.key.sequence);
      const failed = (await activities.checkCandidate(request)) || byChance;
      return failed ? { kind: 'unconfirmed', command: 'test', resultId: inspection.tree } : undefined;
    },
    async confirmFailure({ own, input }) {
      await sleep(spec(input.key.taskId).checkMs);
      outcomes.add(isGreen(own.tree) ? 'rejoined' : 'refused');
      return { refusal: isGreen(own.tree) ? null : failedCheck(own.tree) };
    },
    land({ tree, head, input: { key } }, world) {
      if (head !== world.head || tree !== `${head} ${key.taskId}#${key.number}`)
        faults.push(`${tree} is not on ${world.head}`);
      if (!checked.includes(tree) || !isGreen(tree)) faults.push(`${tree} has not passed`);
      world.head = tree;
      world.tasks.find(({ id }) => id === key.taskId).status = 'done';
      return { kind: 'landed', commit: tree };
    },
    keepWork: ({ outcome }) =>
      void outcomes.add(outcome.kind === 'conflict' ? outcome.failure.code : outcome.kind),
  };
  const { world, handle } = await startLoop(tasks, activities, { limits: { parallel } });
  await until(() => world.state?.stopReason);
  if (world.state.stopReason.reason !== 'done') await handle.signal('stop');
  await handle.result();

  const possible = ({ id, dependsOn }) =>
    spec(id).brokenAttempts < 3 && dependsOn.every((other) => possible(tasks[Number(other.slice(1))]));
  expect(faults).toEqual([]);
  expect(partsOf(world.head).map(idOf).sort()).toEqual(tasks.filter(possible).map(({ id }) => id));
  return outcomes;
}

test('every landed prefix was checked, no task starts before its dependencies, and each that can land does so once', async () => {
  const met = new Set();
  const holds = async (plan) => {
    for (const outcome of await play(plan)) met.add(outcome);
  };
  await fc.assert(fc.asyncProperty(plans, holds), { seed: 7, numRuns: 8, endOnFailure: true });

  expect([...met].sort()).toEqual(['conflict', 'fails_with_others', 'refused', 'rejoined']);
});
