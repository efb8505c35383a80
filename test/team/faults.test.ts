import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { agent, calls, isRunning, plan, runAll, until } from '../support/e2e.ts';
import { which } from '../support/sandbox.js';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam({ wired: true });
const LONG_MS = 240_000;

test('60 tasks land once each, although one of three workers is killed and another cut off', async () => {
  const ids = Array.from({ length: 60 }, (_, index) => `T${index + 1}`);
  const project = team.project(
    plan(...ids.map((id, index) => ({ id, dependsOn: index % 5 === 4 ? [ids[index - 3]] : [] }))),
  );
  const [doomed, remote, spared] = await Promise.all(
    ['a', 'b', 'c'].map((name) => worker(project, { name, slots: 2 })),
  );
  // The next agent on a worker that has been picked does half its task and stays at work. A later one looks for it.
  const script = `
    if [ -e $id.half ] && kill -0 $(cut -d' ' -f2 $id.half) 2>/dev/null; then echo $id >> "$NOTES/twice"; fi
    if [ -e "$NOTES/pick-$WORKER" ] && [ ! -e $id.half ] && mkdir "$NOTES/picked-$WORKER" 2>/dev/null; then
      echo "$WORKER $$" > $id.half; echo "$id $$" > "$NOTES/on-$WORKER"; hold never
    fi
    sleep 0.3; work`;
  for (const { machine } of [doomed, remote, spared]) machine.allow('cut');
  const run = project.start([...runAll(script), '--remote', '--parallel', '6', '--json']);
  onTestFinished(() => project.release('never'));
  await until(() => calls(project).length > 12, 'a good start', LONG_MS);

  const halfDone = async ({ name }) => {
    project.release(`pick-${name}`);
    const [id, pid] = (await project.noted(`on-${name}`)).split(' ');
    await until(() => project.remote('for-each-ref', '--format=%(refname)').includes(`-${id}-attempt-1`));
    return { id, pid: Number(pid) };
  };
  const [first, second] = await Promise.all([doomed, remote].map(halfDone));
  for (const pid of [doomed.child.pid, first.pid]) process.kill(pid, 'SIGKILL');
  remote.cut();
  await until(() => project.landedOn().includes(second.id), 'the work to move on', LONG_MS);
  remote.reconnect();
  const result = await run.done;

  expect(result.code, result.stdout.slice(-3000) + result.stderr).toBe(0);
  expect(project.landedOn().toSorted()).toEqual(ids.toSorted());
  expect(project.remote('ls-tree', '--name-only', 'ralph/main').match(/^T\d+\.txt$/gm)).toHaveLength(60);
  expect([first, second].map(({ id }) => project.remote('show', `ralph/main:${id}.half`)[0])).toEqual([
    'a',
    'b',
  ]);
  expect(
    result
      .events('iteration_done')
      .filter(({ outcome }) => outcome === 'lost')
      .map(({ taskId }) => taskId),
  ).toEqual(expect.arrayContaining([first.id, second.id]));
  // A frozen worker, which stands in where there is no cable, cannot end its agent.
  if (team.wired) expect(project.note('twice')).toBe('');
  await until(() => !isRunning(second.pid));
  expect(
    (await project.ralph(['evidence', 'verify'])).stdout.match(/intact/g)?.length,
  ).toBeGreaterThanOrEqual(60);

  // The worker that was cut off is of use again.
  spared.child.kill('SIGTERM');
  await spared.done;
  project.git('pull', '--quiet', 'origin', 'ralph/main');
  expect((await project.ralph(['task', 'add', 'One more'])).code).toBe(0);
  expect((await project.ralph([...runAll(), '--remote'])).code).toBe(0);
  expect(project.landedOn()).toHaveLength(61);
}, 600_000);

test('a landing that was held up until its host had been given up is refused, although the branch has not moved', async () => {
  const project = team.project(plan('T1'));
  const machine = team.machine();
  rmSync(join(machine.bin, 'git'));
  writeFileSync(
    join(machine.bin, 'git'),
    `#!/bin/sh
case "$*" in *push*:refs/heads/ralph/main*/own*)
  echo $$ > "$NOTES/pushing"; until [ -e "$NOTES/push" ]; do sleep 0.05; done
  ${which('git')} "$@" > "$NOTES/said"; echo $? > "$NOTES/pushed"; exit 1
esac
exec ${which('git')} "$@"
`,
    { mode: 0o755 },
  );
  const slow = await worker(project, { name: 'slow', machine });
  const check =
    'if [ $WORKER = other ] && [ -e T1.txt ]; then echo $$ > "$NOTES/checking"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; fi';
  const run = project.start(['run', '--all', '--remote', ...agent('work', check)]);
  await project.noted('pushing');
  const head = project.remote('rev-parse', 'ralph/main');
  slow.child.kill('SIGSTOP');
  await worker(project, { name: 'other' });
  await until(() => project.note('checking'), 'the other host to take over', LONG_MS);

  project.release('push');
  expect(await project.noted('pushed')).toBe('1');
  expect(project.note('said')).toMatch(/\/own.*stale info/);
  expect(project.remote('rev-parse', 'ralph/main')).toBe(head);
  slow.child.kill('SIGCONT');
  project.release();
  // The work was finished, so no second agent is paid for.
  expect([(await run.done).code, project.landedOn(), calls(project)]).toEqual([0, ['T1'], ['T1']]);
});
