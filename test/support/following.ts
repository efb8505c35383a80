import { onTestFinished } from 'vitest';
import { CREW, draft, drafted, says } from './crew.js';
import { until } from './e2e.ts';
import { addRemote, startGitHub } from './github.js';
import { SUM } from './repair.ts';

/** `lint` is a check that only CI has. `smoke` fails only on main, where a file named `bad` has been merged. */
export const CI = {
  test: 'node --test',
  lint: '! grep -n TODO *.txt',
  smoke: '[ $GITHUB_REF_NAME != main ] || [ ! -e bad ]',
};

export const OPTIONS = [...CREW, '--verify', 'node --test'];

/** Plans one task, whose id is the word such as I1 that the objective has. */
export const PLANS_ONE_TASK = `id=$(echo "$prompt" | grep -o 'Build I[0-9]' | head -1 | tr -d 'Build '); echo $id >> "$NOTES/planned"
${draft(drafted('$id')).replace("'END'", 'END').replaceAll('\\n', ' ')}`;

/** A project with a remote on the stand-in for GitHub, which ralph polls every second. */
export async function onGitHub(sandbox, scripts = {}, files = {}) {
  const project = says(sandbox.project({ ...SUM, ...files }), scripts);
  const remote = addRemote(project);
  remote('config', 'receive.denyNonFastForwards', 'true');
  const github = await startGitHub(project, { ci: CI });
  onTestFinished(github.close);
  const env = { ...github.env, RALPH_GITHUB_POLL: '1s' };
  return {
    project,
    remote,
    github,
    env,
    ralph: (...args) => project.ralph(args, { env }),
    /** The bodies of ralph's comments with this kind of marker. */
    said: (number, kind) =>
      github.comments.on(number).flatMap(({ body }) => (body.startsWith(`<!-- ralph:${kind}`) ? body : [])),
    pullOf: (branch) =>
      until(
        () => github.pulls.all.find(({ head }) => head === branch),
        `a pull request of ${branch}`,
        180_000,
      ),
  };
}
