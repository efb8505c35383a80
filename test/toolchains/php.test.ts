import { describe, expect, test } from 'vitest';
import { composerJson, PHP_PROJECT, phpClass } from './projects/php.ts';
import { isMissing, openProject } from './support.ts';

const env = { COMPOSER_DISABLE_NETWORK: '1' };
const results = (adds: string) =>
  [`${adds}: testAdds`, 'passed: testHasNoReporter', 'skipped: testWaits'].map((line) =>
    line.replace(': ', ': tests/CalcTest.php > CalcTest > '),
  );
const ANOTHER_PACKAGE = { require: { 'demo/extra': '*' } };

describe.skipIf(isMissing('command -v composer && test -f /usr/share/php/PHPUnit/Autoload.php'))(
  'PHP',
  () => {
    test('without a lockfile, a task can add a class and a package', async () => {
      const project = await openProject(PHP_PROJECT, { env });
      expect(project.checks).toEqual(['composer dump-autoload', 'vendor/bin/phpunit']);
      expect(await project.test()).toMatchObject({ exitCode: 0, tests: results('passed') });
      const newClass = { ...phpClass('Calc', 'Other::add($a, $b)'), ...phpClass('Other', '$b + $a') };
      expect(await project.test(newClass)).toMatchObject({ exitCode: 0 });
      expect(await project.test(composerJson(ANOTHER_PACKAGE))).toMatchObject({ exitCode: 0 });
      expect(await project.build('vendor/bin/phpunit')).toMatchObject({ exitCode: 0, changed: [] });
    });

    test("with a lockfile, the project's script reports each test, and the lockfile must stay up to date", async () => {
      const scripts = { test: '@php vendor/bin/phpunit' };
      const project = await openProject(
        { ...PHP_PROJECT, ...composerJson({ scripts }) },
        { env, prepare: 'composer update -qn --no-install; git add -A; git commit -qm lock' },
      );
      expect(await project.test(phpClass('Calc', '$a - $b'))).toMatchObject({
        command: 'composer test',
        exitCode: 1,
        tests: results('failed'),
      });
      await expect(project.test(composerJson({ scripts, ...ANOTHER_PACKAGE }))).rejects.toThrow(
        'not present in the lock file',
      );
    });
  },
);
