import { afterAll, onTestFinished } from 'vitest';
import { Team } from '../support/team.js';

/** One team for the tests of a file, each of which has its own repository and workers. */
export async function sharedTeam(options = {}) {
  const team = await Team.start(options);
  afterAll(() => team.dispose());
  async function worker(project, settings = {}) {
    const started = await team.worker(project, settings);
    onTestFinished(() => void started.child.kill('SIGKILL'));
    return started;
  }
  return { team, worker };
}
