import { expect, test } from 'vitest';
import { arrangeQueue } from '../../../activities/landing/merge-queue.ts';
import { Candidates } from '../../../activities/remote/candidates.ts';
import { EXCHANGES } from '../../../activities/remote/exchange.ts';
import { BranchClone } from '../../../workspace/remote/branch-clone.ts';
import { TeamKey } from '../../../workspace/remote/key.ts';
import { Repository } from '../../../workspace/remote/repository.ts';
import { Home } from '../../../workspace/store/home.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

/** A remote, and a host that has fetched nothing from it yet. */
async function newHost() {
  const { dir, sh } = scratchRepository();
  const repository = new Repository(new Home({ RALPH_HOME: scratchFolder() }), dir, new TeamKey('made-up'));
  const clone = new BranchClone(repository, 'main', 'work');
  await clone.create(undefined);
  const warnings = [];
  const run = {
    git: clone.git,
    checkout: clone.checkout,
    spec: { runId: 'run', branch: 'main' },
    isBookkeeping: () => false,
    journal: { append: (_, { message }) => warnings.push(message) },
  };
  const candidates = new Candidates(run, clone);
  const head = sh('git rev-parse main');

  /** Another host offers a candidate that adds one file. */
  function offer(sequence, taskId) {
    const [commit, tree] =
      sh(`git switch -q --detach main; touch ${taskId}; git add -A; git commit -qm ${taskId}
      git rev-parse HEAD HEAD^{tree}; git switch -q --detach main`).split('\n');
    const { ref } = candidates.offer({ runId: 'run', sequence }, commit);
    sh(`git update-ref ${ref} ${commit}`);
    const entry = { sequence, taskId, origin: head, commit, tree, placement: null, hasLock: false };
    return { entry, withdraw: () => sh(`git update-ref -d ${ref}`) };
  }
  const arrange = async (queue) =>
    (
      await EXCHANGES.arrangeQueue({ run, candidates, clone }, { head, queue }, (request) =>
        arrangeQueue({ run }, request),
      )
    ).entries;
  return { sh, head, warnings, offer, arrange };
}

test('a host arranges the queue although the candidate that holds the lock has landed and left the remote', async () => {
  const { sh, head, warnings, offer, arrange } = await newHost();
  const [first, second] = [offer(1, 'T1'), offer(2, 'T2')];
  const { tree } = first.entry;
  const landed = sh(`git commit-tree ${tree} -p main -m landed`);
  sh(`git update-ref refs/heads/main ${landed}`);
  first.withdraw();

  const placement = { onto: head, tree, commit: landed, conflicts: [] };
  const [, next] = await arrange([{ ...first.entry, placement, hasLock: true }, second.entry]);

  expect(sh(`git ls-tree --name-only ${next.placement.commit}`)).toBe('T1\nT2\na.txt');
  expect(warnings).toEqual([]);
});

test('a withdrawn candidate that is still in the queue gives a warning, and holds up nothing once it has left', async () => {
  const { warnings, offer, arrange } = await newHost();
  const [first, second] = [offer(1, 'T1'), offer(2, 'T2')];
  first.withdraw();

  expect(await arrange([first.entry, second.entry])).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining('The work on T1 is no longer on the remote.')]);
  expect(await arrange([second.entry])).toMatchObject([{ placement: { commit: second.entry.commit } }]);
});
