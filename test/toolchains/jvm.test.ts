import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { calc, DEBIAN_REPOSITORY, GRADLE_PROJECT, label, MAVEN_HOME, MAVEN_PROJECT } from './projects/jvm.ts';
import { isMissing, openProject } from './support.ts';

const PASSED = [
  'passed: app > LabelTest > shows',
  'passed: core > CalcTest > adds',
  'passed: core > CalcTest > addsZero',
];
/** Java takes the home folder from the user's account, and not from HOME. The other options save time. */
const env = ({ home }) => ({
  JAVA_TOOL_OPTIONS: `-Duser.home=${home} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC`,
});

test.skipIf(isMissing(`command -v mvn && test -d ${DEBIAN_REPOSITORY}/org/apache/maven/surefire`))(
  'Maven: modules, a wrapper that is not executable, and the reports of an earlier check',
  async () => {
    const project = await openProject(
      { ...MAVEN_PROJECT, mvnw: 'exec mvn "$@"\n' },
      { home: MAVEN_HOME, env },
    );
    expect(project.checks).toEqual(['sh ./mvnw -B test --fail-at-end']);
    expect(await project.test()).toMatchObject({ exitCode: 0, tests: PASSED });
    // The module that depends on the failing one does not run, and its last report must not count.
    expect(await project.test(calc('a - b'))).toMatchObject({
      exitCode: 1,
      tests: ['failed: core > CalcTest > adds', 'passed: core > CalcTest > addsZero'],
      errors: [],
    });
  },
);

test.skipIf(isMissing(`command -v gradle && test -d ${DEBIAN_REPOSITORY}/junit`))(
  "Gradle: results from the build cache, and a daemon that is not the user's",
  async () => {
    const project = await openProject(GRADLE_PROJECT, { env });
    expect(project.checks).toEqual(['gradle test --continue']);
    expect(await project.test()).toMatchObject({ exitCode: 0, tests: PASSED });
    const broken = await project.test(label('3'));
    expect(broken).toMatchObject({ exitCode: 1, tests: PASSED.slice(1), errors: [':app:compileJava'] });
    expect(broken.output).toContain(':core:test FROM-CACHE');
    expect(existsSync(join(project.home, '.gradle'))).toBe(false);
    const gradleHome = readdirSync(join(project.home, '.ralph/caches/gradle'));
    expect(gradleHome).toContain('caches');
    expect(gradleHome).not.toContain('daemon');
    // The project ignores nothing.
    expect(await project.build('touch NEW core/build/core.jar')).toMatchObject({
      exitCode: 0,
      changed: ['NEW'],
    });
  },
);
