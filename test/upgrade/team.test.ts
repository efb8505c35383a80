// A team's workers are stopped, upgraded and started again.
import { expect, test } from 'vitest';
import { calls, plan, runAll, statuses, until } from '../support/e2e.ts';
import { sharedTeam } from '../team/support.ts';
import { OLD } from './support.ts';

const { team, worker } = sharedTeam();

test('new workers continue an open run by themselves, and an old schedule starts the next run', async () => {
  // The release asked nobody for consent to these settings.
  const settings = '[hooks]\nstop = "true"\n[providers.codex]\ncommand = "not-used-by-the-run"\n';
  const project = team.project({ ...plan('T1', { id: 'T2', dependsOn: ['T1'] }), '.ralph.toml': settings });
  const command = [...OLD.command, 'worker', '--repo', project.url, '--json'];
  const old = await worker(project, { command });
  const options = runAll('[ $id != T2 ] || [ -e half ] || { echo half > half; hold; }; work').slice(1);
  const added = await project.ralph(['schedule', 'add', 'yearly', '--cron', '0 2 1 1 *', ...options], OLD);
  expect(added.code, added.output).toBe(0);
  const running = project.start(['run', ...options, '--remote'], OLD);
  await project.noted('holding');
  await until(() => project.remote('for-each-ref').includes('002-T2-attempt-1'));
  running.child.kill('SIGKILL');
  old.child.kill('SIGKILL');
  await Promise.all([old.done, running.done]);

  const before = await project.status();
  expect(statuses(before)).toEqual({ T1: 'done', T2: 'running' });
  expect((await project.ralph(['pause'])).stderr).toContain('The command was not sent');

  await Promise.all([worker(project, { machine: old.machine }), worker(project)]);
  const result = await project.ralph(['attach']);
  expect(result.code, result.output).toBe(0);
  expect([project.landedOn(), calls(project)]).toEqual([
    ['T1', 'T2'],
    ['T1', 'T2', 'T2'],
  ]);
  expect(project.remote('show', 'ralph/main:half')).toBe('half');
  expect(await project.status()).toMatchObject({
    runId: before.runId,
    tasks: [{ attempts: 1 }, { attempts: 1 }],
  });
  const loops = await team.temporal(
    'workflow',
    'list',
    '--query',
    "WorkflowType = 'loop'",
    '--output',
    'json',
  );
  expect(JSON.parse(loops)).toHaveLength(2);

  project.write(plan('T1', { id: 'T2', dependsOn: ['T1'] }, 'T3'));
  project.commit('More');
  project.git('push', '--quiet', 'origin', 'main');
  const [{ scheduleId }] = JSON.parse(await team.temporal('schedule', 'list', '--output', 'json'));
  await team.temporal('schedule', 'trigger', '--schedule-id', scheduleId);
  await until(() => project.landedOn().includes('T3'));
  expect(project.landedOn()).toEqual(['T1', 'T2', 'T3']);
});
