import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckKind, ProjectCheck } from '../../../../domain/verification/checks/project-check.ts';
import { entriesOf, realPath } from '../../../paths.ts';
import { findProgram } from '../../../process/programs.ts';
import { inHome, textOf } from '../../../sandbox/user-paths.ts';
import type { ProjectFolder, RepositoryFolder } from '../../folder.ts';
import { movedBy, type ProcessPlace, type Toolchain } from '../../toolchain.ts';
import { callsInCi, withOptions, wrapperIn } from './shared.ts';

const without = (xml: string, tags: string): string =>
  xml.replace(new RegExp(`<(${tags})>[\\s\\S]*?</\\1>`, 'g'), '');
const blocksOf = (xml: string, tag: string): string[] =>
  [...xml.matchAll(new RegExp(`<${tag}>([\\s\\S]*?)</${tag}>`, 'g'))].map(([, text = '']) => text.trim());
const withoutComments = (xml: string): string => xml.replace(/<!--[\s\S]*?-->/g, '');
const readPom = async ({ read }: RepositoryFolder): Promise<string> => withoutComments(await read('pom.xml'));

/** The folder of a build, and the folders of its modules at every depth. */
async function modulesOf(folder: RepositoryFolder, seen = new Set<string>()): Promise<RepositoryFolder[]> {
  if (seen.has(folder.path) || !folder.has('pom.xml')) return [];
  seen.add(folder.path);
  const modules = [folder];
  for (const name of blocksOf(await readPom(folder), '(?:module|subproject)'))
    modules.push(...(await modulesOf(folder.at(name.replace(/\/[^/]*\.xml$|\/$/, '')), seen)));
  return modules;
}

/** The start of each command. A module is built from its parent's folder, so that Maven finds the other modules. */
async function mavenIn(folder: ProjectFolder): Promise<string> {
  const program = `${(await wrapperIn(folder, 'mvnw')) ?? 'mvn'} -B`;
  const [, parent] = folder.upwards();
  const name = folder.path.split('/').at(-1) ?? '';
  const isModule =
    parent && /^[\w.-]+$/.test(name) && blocksOf(await readPom(parent), 'module').includes(name);
  return isModule ? `${program} -f ../pom.xml -pl ${name} -am` : program;
}

/** The last phase that the tests' command runs, with its options. It goes beyond `test` only where CI does. */
async function lastPhase(folder: ProjectFolder): Promise<string[]> {
  const [defaultGoal = ''] = blocksOf(without(await readPom(folder), 'profiles'), 'defaultGoal');
  const withGoals = (words: string[]): string[] =>
    words.every((word) => word.startsWith('-')) ? [...words, ...defaultGoal.split(/\s+/)] : words;
  const calls = (await callsInCi(folder, 'mvn'))
    .map(withGoals)
    .filter((words) => !words.some((word) => /^-D(?:skipTests|maven\.test\.skip)(?:=true)?$/.test(word)));
  for (const [phase, pattern] of Object.entries({ verify: /^(?:verify|install)$/, package: /^package$/ })) {
    const call = calls.find((words) => words.some((word) => pattern.test(word)));
    // CI may skip a plugin that cannot work there, such as the one that signs a release.
    if (call) return [phase, ...call.filter((word) => /^-D(?:[\w.]+\.skip|skip\w+)(?:=true)?$/.test(word))];
  }
  return ['test'];
}

/** The plugins that have a `check` goal: the kind of check, and the goal's prefix. */
const CHECKERS: Record<string, [CheckKind, string]> = {
  'spotless-maven-plugin': ['format', 'spotless'],
  'fmt-maven-plugin': ['format', 'fmt'],
  'ktlint-maven-plugin': ['lint', 'ktlint'],
  'maven-checkstyle-plugin': ['lint', 'checkstyle'],
};

async function pluginChecks(folder: ProjectFolder): Promise<ProjectCheck[]> {
  const pom = without(await readPom(folder), 'profiles|reporting|pluginManagement');
  const checks: ProjectCheck[] = [];
  for (const plugin of blocksOf(pom, 'plugin')) {
    const [name = ''] = blocksOf(without(plugin, 'dependencies|configuration'), 'artifactId');
    const [kind, prefix] = Object.entries(CHECKERS).find(([known]) => known === name)?.[1] ?? [];
    if (!kind) continue;
    const execution = blocksOf(plugin, 'execution').find((one) => blocksOf(one, 'goal').includes('check'));
    if (execution) {
      const [phase = 'verify'] = blocksOf(execution, 'phase');
      const [last] = await lastPhase(folder);
      // The command that runs the tests also runs this goal.
      if (last === 'verify' || !/package|integration-test|verify|install/.test(phase)) continue;
    } else if (prefix === 'checkstyle' && !/<configLocation>|<checkstyleRules>/.test(plugin)) continue;
    // Only a goal that is called with an execution's id gets the configuration of that execution.
    const id = execution?.includes('<configuration>') ? `@${blocksOf(execution, 'id')[0] ?? 'default'}` : '';
    if (/^[\w.@-]*$/.test(id))
      checks.push({ kind, command: `${await mavenIn(folder)} ${prefix}:check${id}` });
  }
  return checks;
}

function localRepository(env: NodeJS.ProcessEnv): string {
  const settings = withoutComments(textOf(['~/.m2/settings.xml'], env));
  return inHome(
    blocksOf(settings, 'localRepository')[0]?.replace(/^\$\{(?:user\.home|env\.HOME)\}/, '~') ||
      '.m2/repository',
  );
}

/**
 * `mvn install` would put unlanded work among the user's own artifacts. From version 3.9, Maven can write to a
 * repository of ralph's and still read the user's.
 */
function repositoryOptions(env: NodeJS.ProcessEnv, { work, caches }: ProcessPlace): string[] {
  if (!existsSync(join(work, 'pom.xml')) || env.MAVEN_OPTS?.includes('maven.repo.local')) return [];
  const libraries = (): string =>
    entriesOf(join(realPath(findProgram('mvn', env) ?? '/'), '../../lib'))
      .map(({ name }) => name)
      .join();
  const version = textOf([join(work, '.mvn/wrapper/maven-wrapper.properties')], env) || libraries();
  if (!/(?:apache-maven|maven-core)-(?:3\.(?:9|\d\d)|[4-9])\./.test(version)) return [];
  const options = [
    `-Dmaven.repo.local=${join(caches, 'maven-repository')}`,
    `-Dmaven.repo.local.tail=${localRepository(env)}`,
  ];
  // Maven's scripts split MAVEN_OPTS at each space.
  return options.some((option) => /\s/.test(option)) ? [] : options;
}

export const maven: Toolchain = {
  manifests: ['pom.xml'],
  async setup(folder) {
    if (!folder.has('pom.xml')) return [];
    const program = await mavenIn(folder);
    const modules = await modulesOf(program.includes(' -am') ? folder.at('..') : folder);
    return [
      {
        // This fetches the dependencies while the logins for private repositories are available. Unlike
        // `dependency:go-offline`, it works for modules that depend on each other. A fault in the code is
        // left for the checks to report.
        command: `${program} -q --fail-never test-compile -Dmaven.main.skip -Dmaven.test.skip`,
        folder: folder.path,
        inputs: modules.map(({ fromRoot }) => fromRoot('pom.xml')),
        produces: null,
        outputs: modules.map(({ fromRoot }) => `${fromRoot('target')}/`),
        requires: program.startsWith('mvn')
          ? { program: 'mvn', install: 'Install Maven, or add its wrapper to the project.' }
          : undefined,
      },
    ];
  },
  test: async (folder) =>
    folder.has('pom.xml')
      ? [await mavenIn(folder), ...(await lastPhase(folder)), '--fail-at-end'].join(' ')
      : null,
  checks: pluginChecks,
  build: async (folder) => (folder.has('pom.xml') ? `${await mavenIn(folder)} -q compile` : null),
  variables: (env, place) => ({
    MAVEN_OPTS: withOptions(
      env.MAVEN_OPTS,
      '-Dkotlin.compiler.daemon=false',
      ...repositoryOptions(env, place),
    ),
  }),
  sandbox: ({ env }) => ({
    caches: { maven: movedBy('MAVEN_USER_HOME', '.m2', { 'wrapper/dists': 3 }) },
    stores: { java: [localRepository(env)] },
  }),
  guard: {
    tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.(?:java|kt|scala|groovy)/],
    config: [
      /pom\.xml|mvnw|\.mvn\/(?:wrapper\/)?[\w.-]+|junit-platform\.properties|testng\.xml/,
      /checkstyle[\w-]*\.xml/,
    ],
  },
};
