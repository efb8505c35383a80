import { startGitHub } from '../demo/github/index.js';
import { CREW, draft, drafted, says } from '../test/support/crew.js';
import { addRemote } from '../test/support/github.js';
import { compare, succeeded, timed, timeRow } from './measure.js';

export async function pipeline(sandbox) {
  succeeded(await sandbox.ralph(['engine', 'start']));
  const once = async () => {
    const project = says(sandbox.project(), { plan: draft(...[1, 2, 3, 4, 5].map((n) => drafted(`T${n}`))) });
    addRemote(project);
    // The tests' wrapper would add the time that it takes to validate each answer.
    const github = await startGitHub({
      repository: project.git('remote', 'get-url', 'origin'),
      env: sandbox.env,
    });
    const args = ['pipeline', 'start', 'Five things', '--autonomous', '--verify', 'true', ...CREW];
    const elapsed = await timed(async () => succeeded(await project.ralph(args, { env: github.env })));
    await github.close();
    if (github.pulls.all.length !== 1) throw new Error('There is no pull request.');
    return elapsed;
  };
  return [timeRow('A pipeline of five tasks', (await compare(5, [once]))[0], 5000)];
}
