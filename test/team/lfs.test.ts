import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plan, runAll } from '../support/e2e.ts';
import { sharedTeam } from './support.ts';

const { team, worker } = sharedTeam();

function withLfs(machine) {
  machine.allow('git-lfs');
  machine.project().git('lfs', 'install', '--skip-repo');
  return machine;
}

test('LFS content travels with the submission, with what lands, and with refused work', async () => {
  const project = withLfs(team.machine()).project({
    ...plan('T1', 'T2'),
    '.gitattributes': '*.bin filter=lfs -text\n',
  });
  // git-lfs cannot use the git:// protocol, so this remote is a folder.
  project.url = join(team.hub.dir, 'lfs.git');
  project.git('init', '--quiet', '--bare', project.url);
  project.git('remote', 'add', 'origin', project.url);
  project.git('push', '--quiet', 'origin', 'main');
  project.write({ 'start.bin': 'not pushed yet' });
  project.commit('Add a file');
  await worker(project, { machine: withLfs(team.machine()) });
  const script = `case $id in
    T1) cp start.bin copy.txt; head -c 8000000 /dev/zero > large.bin;;
    T2) echo refused > refused.bin; touch broken;;
  esac`;
  const { output } = await project.ralph([...runAll(script), '--remote', '--max-attempts', '1']);

  const clone = withLfs(team.machine()).project({}, { commit: false });
  clone.git('clone', '--quiet', '--branch', 'ralph/main', project.url, 'copy');
  expect(clone.has('copy/large.bin'), output).toBe(true);
  expect([clone.read('copy/copy.txt'), clone.read('copy/large.bin').length]).toEqual([
    'not pushed yet',
    8_000_000,
  ]);
  const { tasks } = await project.status();
  expect(project.git('cat-file', '--filters', `${tasks[1].ref}:refused.bin`)).toBe('refused');
});
