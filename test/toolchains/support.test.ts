import { expect, test } from 'vitest';
import { RUNNERS } from '../support/runners.ts';
import { openProject } from './support.ts';

test('the checks run in the sandbox, and report each test', async () => {
  const { files, featureTest, oldTest, newTest } = RUNNERS['node:test'];
  const project = await openProject(files);
  expect(project.checks).toEqual(['npm test']);
  expect(await project.test()).toMatchObject({ exitCode: 0, tests: [`passed: ${oldTest}`] });
  expect(await project.test(featureTest)).toMatchObject({
    exitCode: 1,
    tests: [`passed: ${oldTest}`, `failed: ${newTest}`],
  });
  expect(await project.build('touch new.js ~/outside')).toMatchObject({
    exitCode: 1,
    changed: ['new.js'],
  });
});
