import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { Team } from '../support/team.js';

/** One team for the tests of a file, each of which has its own repository and workers. */
export function sharedTeam(options = {}) {
  const team = new Team();
  beforeAll(() => team.start(options));
  afterAll(() => team.dispose());
  async function worker(project, settings = {}) {
    const started = await team.worker(project, settings);
    onTestFinished(() => void started.child.kill('SIGKILL'));
    return started;
  }
  return { team, worker };
}
