import { delimiter, dirname, join } from 'node:path';
import { realPath } from '../../paths.ts';
import { findProgram } from '../../process/programs.ts';
import { textOf } from '../../sandbox/user-paths.ts';
import { digest } from '../../store/digest.ts';
import type { RepositoryFolder } from '../folder.ts';
import { checksThatApply, type ProcessPlace, type Toolchain } from '../toolchain.ts';

const GEMFILES = ['Gemfile', 'gems.rb'];
const RUN_TEST_FILES = `ruby -Ilib -Itest -e 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./#{file}" }'`;

const gemspecsIn = ({ list }: RepositoryFolder): string[] =>
  list().filter((name) => name.endsWith('.gemspec'));
const usesBundler = ({ has }: RepositoryFolder): boolean => GEMFILES.some(has);
const inBundle = (folder: RepositoryFolder, command: string): string =>
  usesBundler(folder) ? `bundle exec ${command}` : command;

/** Returns a function that tells whether the project depends on a gem whose name matches a pattern. */
async function gemsOf(folder: RepositoryFolder): Promise<(name: string) => boolean> {
  const files = [...GEMFILES, ...gemspecsIn(folder)];
  const text = (await Promise.all(files.map(folder.read))).join('\n').replace(/^\s*#.*/gm, '');
  return (name) => new RegExp(`(?:\\bgem|_dependency)[\\s(]*(?:["']|%q<)(?:${name})["'>]`).test(text);
}

async function testCommand(folder: RepositoryFolder): Promise<string | null> {
  const { has, list, read } = folder;
  if (!usesBundler(folder) && !has('Rakefile') && !has('.rspec') && gemspecsIn(folder).length === 0)
    return null;
  const dependsOn = await gemsOf(folder);
  if (has('.rspec') || (has('spec') && dependsOn('rspec[\\w-]*'))) return inBundle(folder, 'rspec');
  if (has('bin/rails') && has('test')) return inBundle(folder, 'rails test');
  const rakefile = await read('Rakefile');
  if (/TestTask\.(?:new|create)(?![\s(]*[:"'](?!test\b))/.test(rakefile))
    return inBundle(folder, 'rake test');
  const task = ['test', 'spec'].find((name) =>
    new RegExp(`(?:\\btask|TestTask\\.(?:new|create))[\\s(]*(?::${name}\\b|["']${name}["']|${name}:)`).test(
      rakefile,
    ),
  );
  if (task) return inBundle(folder, `rake ${task}`);
  const hasTests = list('test').some((name) => name.endsWith('.rb'));
  return hasTests ? inBundle(folder, RUN_TEST_FILES) : null;
}

/** Another ecosystem's project may have a Gemfile only for a tool such as Jekyll, fastlane or CocoaPods. */
async function needsBundle(folder: RepositoryFolder): Promise<boolean> {
  if (!usesBundler(folder)) return false;
  const hasRubyCode =
    gemspecsIn(folder).length > 0 ||
    folder.has('config.ru') ||
    folder.list('lib').some((name) => name.endsWith('.rb'));
  return hasRubyCode || (await testCommand(folder)) !== null;
}

/**
 * Bundler installs among the user's own gems. These variables make it install into a folder of ralph's, and still
 * use the gems that the user has.
 */
function gemVariables(env: NodeJS.ProcessEnv, { work, caches }: ProcessPlace): Record<string, string> {
  const program = findProgram('ruby', env);
  if (!program) return {};
  // A compiled extension works only with the Ruby that built it.
  const versions = textOf(
    ['.ruby-version', '.tool-versions', 'mise.toml'].map((name) => join(work, name)),
    env,
  );
  const own = join(caches, 'gems', digest(realPath(program) + versions));
  const configured =
    env.BUNDLE_PATH ??
    /^BUNDLE_PATH: "?(.*)/m.exec(textOf(['$BUNDLE_USER_CONFIG', '~/.bundle/config'], env))?.[1];
  return {
    GEM_HOME: own,
    // A separator at the end stands for Ruby's default folders.
    ...(env.GEM_HOME && { GEM_PATH: [env.GEM_HOME, env.GEM_PATH].join(delimiter) }),
    GEM_SPEC_CACHE: join(dirname(own), 'specs'),
    // A relative path is in the worktree.
    ...(/^[/~]/.test(configured ?? '') && { BUNDLE_PATH: own }),
    // Rails' preloader is a daemon, which would keep its sandbox and the code that it has loaded.
    DISABLE_SPRING: '1',
  };
}

export const ruby: Toolchain = {
  manifests: [...GEMFILES, '*.gemspec'],
  async setup(folder) {
    if (!(await needsBundle(folder))) return [];
    const inputs = [...GEMFILES, 'Gemfile.lock', 'gems.locked', '.ruby-version', ...gemspecsIn(folder)];
    return [
      {
        // `bundle check` needs no network, and succeeds if the user has the gems already.
        // `--no-cache` leaves the project's vendor/cache as it is.
        command: 'bundle check || bundle install --no-cache',
        folder: folder.path,
        inputs: inputs.map(folder.fromRoot),
        produces: null,
        requires: { program: 'bundle', install: 'Install Ruby, which includes Bundler.' },
      },
    ];
  },
  test: testCommand,
  async checks(folder) {
    if (!(await needsBundle(folder))) return [];
    const dependsOn = await gemsOf(folder);
    const standard = dependsOn('standard|standardrb|standard-rails');
    const rubocop = folder.has('.rubocop.yml') && (standard || dependsOn('rubocop[\\w-]*|[\\w-]+-rubocop'));
    return checksThatApply([
      ['lint', 'bundle exec rubocop', rubocop && !folder.has('.standard.yml')],
      ['lint', 'bundle exec standardrb', standard && (!rubocop || folder.has('.standard.yml'))],
    ]);
  },
  variables: gemVariables,
  sandbox: () => ({ stores: { bundle: ['.bundle/cache'] } }),
  guard: {
    tests: [/[^/]*_(?:test|spec)\.rb|(?<=test\/(?:[^/]+\/)*)test_(?!helper)[^/]*\.rb/],
    config: [/Rakefile|\.rspec(?:-local)?|\.simplecov|\.(?:rubocop|standard)(?:_todo)?\.yml/],
  },
};
