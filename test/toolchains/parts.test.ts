import { expect, test } from 'vitest';
import { packageIndex, userWith } from './python-support.ts';
import { openProject } from './support.ts';

const service = (folder, dependency) => ({
  [`${folder}/requirements.txt`]: `${dependency}\n`,
  [`${folder}/tests/test_a.py`]: `def test_a():\n    import ${dependency}\n`,
});

test("each Python part is tested with its own packages, and an agent finds the first part's", async () => {
  const project = await openProject(
    { ...service('backend', 'runtime'), ...service('services/mail', 'helper') },
    { env: userWith(`file://${packageIndex()}`) },
  );

  expect(await project.test()).toMatchObject({
    exitCode: 0,
    tests: ['passed: backend/tests/test_a.py > test_a', 'passed: services/mail/tests/test_a.py > test_a'],
  });
  expect(await project.build('cd backend && python3 -c "import runtime"')).toMatchObject({
    exitCode: 0,
    changed: [],
  });
});
