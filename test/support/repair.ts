import { prints } from './crew.js';

const testOf = (name, expected) =>
  `test('${name}', () => {\n  assert.equal(require('../sum.js')(1, 2), ${expected});\n});\n`;

export const SUM = {
  'sum.js': 'module.exports = (a, b) => a + b;\n',
  'test/sum.test.js': `const assert = require('node:assert');\nconst test = require('node:test');\n${testOf('adds two numbers', 3)}`,
  'words.txt': 'one\n',
};

/** Fails if a test does, or if a project has both of the files `left` and `right`. */
export const VERIFY = 'if [ -e left ] && [ -e right ]; then echo left meets right; exit 1; fi; node --test';

export const ci = {
  id: 'ci',
  kind: 'ci',
  title: 'Fix the CI failure',
  description: 'not ok 1 - adds two numbers',
};
export const comment = (id, description = 'Please look.') => ({
  id,
  kind: 'comment',
  title: `Address ${id}`,
  description,
});
export const declines = (reason) => prints({ declined: reason });

/** Commits files on a branch of the remote, as a person with a clone of their own would. Returns the commit. */
export function personPushes(project, branch, files, from = branch) {
  const clone = project.sandbox.project({}, { commit: false });
  clone.git('pull', '--quiet', project.git('remote', 'get-url', 'origin'), from);
  clone.write(files);
  clone.commit(`Change ${Object.keys(files).join(' and ')}`);
  clone.git('push', '--quiet', project.git('remote', 'get-url', 'origin'), `HEAD:refs/heads/${branch}`);
  return clone.git('rev-parse', 'HEAD');
}

/** The job of a round on the branch `topic`, from the tips that the remote has now. */
export function roundOn(remote, number, { merge = false, tasks = [] }) {
  const tipOf = (branch) => ({ remote: 'origin', branch, commit: remote('rev-parse', branch) });
  const repair = {
    id: `round-${number}`,
    pull: 12,
    head: tipOf('topic'),
    merge: merge ? tipOf('main') : null,
    tasks,
  };
  return {
    name: 'pr-12',
    branch: `ralph/pr-12-${number}`,
    verify: VERIFY,
    job: { kind: 'repair' as const, title: 'Work on the pull request', objective: '', base: 'main', repair },
  };
}
