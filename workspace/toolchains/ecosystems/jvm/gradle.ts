import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ProjectCheck } from '../../../../domain/verification/checks/project-check.ts';
import { inHome } from '../../../sandbox/user-paths.ts';
import type { ProjectFolder, RepositoryFolder } from '../../folder.ts';
import { checksThatApply, movedBy, type Toolchain } from '../../toolchain.ts';
import { callsInCi, withOptions, wrapperIn } from './shared.ts';

const BUILD_FILES = ['build.gradle', 'build.gradle.kts'];
const SETTINGS_FILES = ['settings.gradle', 'settings.gradle.kts'];
const MANIFESTS = [...BUILD_FILES, ...SETTINGS_FILES];

const usesGradle = ({ has }: RepositoryFolder): boolean => MANIFESTS.some(has);
/** A project that has both builds is checked with Maven alone. */
const isBuiltByGradle = (folder: RepositoryFolder): boolean => usesGradle(folder) && !folder.has('pom.xml');

async function readScripts({ read }: RepositoryFolder, names: string[]): Promise<string> {
  return (await Promise.all(names.map(read))).join('\n').replace(/^\s*(?:\/\/.*|\/\*[\s\S]*?\*\/)/gm, '');
}

async function gradleIn(folder: RepositoryFolder): Promise<string> {
  // The wrapper cannot start without its jar, which a rule for `*.jar` often keeps out of git.
  const isBroken = folder.has('gradle/wrapper') && !folder.has('gradle/wrapper/gradle-wrapper.jar');
  return (!isBroken && (await wrapperIn(folder, 'gradlew'))) || 'gradle';
}

/** The root folder of the build, and the folders of the projects that its settings include. */
async function projectsOf(folder: RepositoryFolder): Promise<RepositoryFolder[]> {
  const root = folder.upwards().find(({ has }) => SETTINGS_FILES.some(has)) ?? folder;
  const settings = await readScripts(root, SETTINGS_FILES);
  const includes = settings.match(/\binclude(?:Build)?\b[\s(]*(?:["'][^"'\n]+["'][\s,]*)+/g) ?? [];
  const names = [...includes.join().matchAll(/["']:?([^"'\n]+)["']/g)].map(([, name = '']) =>
    name.replaceAll(':', '/'),
  );
  return [root, ...[...names, 'buildSrc'].filter(root.has).map(root.at)];
}

/** Kotlin Multiplatform has no task named `test`. */
async function testTask(folder: RepositoryFolder): Promise<string> {
  return /\bmultiplatform\b|kotlinMultiplatform/.test(await readScripts(folder, BUILD_FILES))
    ? 'allTests'
    : 'test';
}

async function pluginChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  if (!isBuiltByGradle(folder)) return [];
  const [program, script] = [await gradleIn(folder), await readScripts(folder, BUILD_FILES)];
  const applies = (plugin: string): boolean =>
    new RegExp(
      `(?:\\bid|\\balias|\\bapply)\\b.*(?:${plugin})(?!.*apply\\W+false)|^\\s*(?:${plugin})\\s*$`,
      'm',
    ).test(script);
  // `check` also runs the linters that a subproject or a convention plugin applies.
  const ciRunsCheck = (await callsInCi(folder, 'gradle'))
    .flat()
    .some((word) => /^(?:check|build)$/.test(word));
  return checksThatApply([
    ['format', `${program} spotlessCheck`, applies('spotless')],
    ['lint', `${program} check -x ${await testTask(folder)}`, ciRunsCheck],
    ['lint', `${program} ktlintCheck`, !ciRunsCheck && applies('ktlint')],
    ['lint', `${program} detekt`, !ciRunsCheck && applies('detekt')],
    ['lint', `${program} checkstyleMain checkstyleTest`, !ciRunsCheck && applies('checkstyle')],
  ]);
}

export const gradle: Toolchain = {
  manifests: MANIFESTS,
  async setup(folder) {
    if (!isBuiltByGradle(folder)) return [];
    const [program, projects] = [await gradleIn(folder), await projectsOf(folder)];
    const inEach = (...names: string[]): string[] => projects.flatMap(({ fromRoot }) => names.map(fromRoot));
    return [
      {
        // Gradle has no task that only fetches the dependencies. Compiling fetches them while the logins for
        // private repositories are available. If the code does not compile, it is enough that Gradle starts.
        command: `${program} -q testClasses || ${program} -q help`,
        folder: folder.path,
        inputs: inEach(...MANIFESTS, 'gradle/libs.versions.toml', 'gradle/wrapper/gradle-wrapper.properties'),
        produces: null,
        outputs: inEach('build', '.gradle', '.kotlin').map((path) => `${path}/`),
        requires:
          program === 'gradle'
            ? {
                program,
                install: 'Install Gradle, or commit its wrapper with gradle/wrapper/gradle-wrapper.jar.',
              }
            : undefined,
      },
    ];
  },
  test: async (folder) =>
    isBuiltByGradle(folder) ? `${await gradleIn(folder)} ${await testTask(folder)} --continue` : null,
  checks: pluginChecks,
  covers: usesGradle,
  build: async (folder) => (usesGradle(folder) ? `${await gradleIn(folder)} assemble` : null),
  // A daemon keeps the sandbox in which it started, and is stopped with the command that started it. So it must
  // serve neither another worktree nor the user, even if a command asks for a daemon.
  variables: (env, { scratch }) => ({
    GRADLE_OPTS: withOptions(
      env.GRADLE_OPTS,
      '-Dorg.gradle.daemon=false',
      `"-Dorg.gradle.daemon.registry.base=${join(scratch, 'gradle-daemons')}"`,
      '-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process',
    ),
  }),
  sandbox: ({ env }) => ({
    caches: {
      gradle: {
        ...movedBy('GRADLE_USER_HOME', '.gradle', { 'wrapper/dists': 3, jdks: 1 }),
        linked: ['gradle.properties', 'init.d', 'init.gradle', 'init.gradle.kts'],
      },
    },
    variables(moved): Record<string, string> {
      const caches = join(inHome(env.GRADLE_USER_HOME || '.gradle'), 'caches');
      if (!moved.GRADLE_USER_HOME || !existsSync(join(caches, 'modules-2'))) return {};
      return { GRADLE_RO_DEP_CACHE: env.GRADLE_RO_DEP_CACHE || caches };
    },
  }),
  guard: {
    testFolders: [/src\/(?:\w+Test|testFixtures)/],
    config: [
      /[^/]+\.gradle(?:\.kts)?|gradlew|gradle-wrapper\.(?:jar|properties)|detekt[\w-]*\.(?:ya?ml|xml)/,
    ],
  },
};
