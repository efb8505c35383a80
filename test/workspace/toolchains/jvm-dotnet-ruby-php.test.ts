import { describe, expect, test } from 'vitest';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { detectCheck, detectOtherChecks, detectSetup } from '../../../workspace/toolchains/detect.ts';
import { toolchainVariables } from '../../../workspace/toolchains/environment.ts';
import { guardedKind } from '../../../workspace/toolchains/index.ts';
import { scratchFolder } from '../../support/scratch.ts';

/** The project's checks in their order, with the tests last. */
async function checksOf(texts, folder = '') {
  const files = filesIn(scratchFolder(texts));
  const others = (await detectOtherChecks(files, folder)).map(({ command }) => command);
  return [...others, await detectCheck(files, folder)];
}
const setupOf = (texts) => detectSetup(filesIn(scratchFolder(texts)), '');
const table = (rows) =>
  test.each(rows)('%s', async (_, texts, checks) => expect(await checksOf(texts)).toEqual(checks));
const ci = (run) => ({
  '.github/workflows/ci.yml': `on: push\njobs:\n  a:\n    steps:\n      - run: ${run}\n`,
});

describe('Maven', () => {
  const plugin = (name, body = '') => `<plugin><artifactId>${name}</artifactId>${body}</plugin>`;
  const checkstyle = (body) => ({
    'pom.xml': plugin(
      'maven-checkstyle-plugin',
      `<executions><execution><id>style</id>${body}<goals><goal>check</goal></goals></execution></executions>`,
    ),
  });
  const TEST = 'mvn -B test --fail-at-end';
  table([
    [
      'a wrapper, which is not mistaken for a script that runs every check',
      { 'pom.xml': plugin('spotless-maven-plugin'), mvnw: '#!/bin/bash\njava -jar wrapper.jar "$@"\n' },
      ['bash ./mvnw -B spotless:check', 'bash ./mvnw -B test --fail-at-end'],
    ],
    ['a wrapper with Windows line endings', { 'pom.xml': '', mvnw: '#!/bin/sh\r\n' }, [TEST]],
    [
      'an execution with its own settings',
      checkstyle('<configuration></configuration>'),
      ['mvn -B checkstyle:check@style', TEST],
    ],
    ['an execution before the tests', checkstyle('<phase>validate</phase>'), [TEST]],
    [
      'plugins that the build does not run',
      {
        'pom.xml': `<profiles>${plugin('spotless-maven-plugin')}</profiles>${plugin('maven-checkstyle-plugin')}`,
      },
      [TEST],
    ],
    [
      'CI verifies',
      { ...checkstyle(''), ...ci('./mvnw clean install -Dgpg.skip') },
      ['mvn -B verify -Dgpg.skip --fail-at-end'],
    ],
    [
      'CI runs the default goal',
      { 'pom.xml': '<defaultGoal>clean package</defaultGoal>', ...ci('mvn -V') },
      ['mvn -B package --fail-at-end'],
    ],
    ['CI only packages', { 'pom.xml': '', ...ci('mvn install -DskipTests') }, [TEST]],
    ['a Gradle build too', { 'pom.xml': '', 'build.gradle': "id 'checkstyle'" }, [TEST]],
  ]);

  test.each([
    ['3.8.8', false],
    ['3.9.11', true],
  ])("whether Maven %s installs outside the user's repository: %s", (version, isSeparate) => {
    const work = scratchFolder({
      'pom.xml': '',
      '.mvn/wrapper/maven-wrapper.properties': `distributionUrl=apache-maven-${version}-bin.zip`,
    });
    const { MAVEN_OPTS } = toolchainVariables(
      {},
      { cwd: work, work, caches: '/caches', scratch: work, isCheck: false },
    );
    expect(MAVEN_OPTS.includes('-Dmaven.repo.local=/caches/')).toBe(isSeparate);
  });

  test('a module is built with the modules that it needs', async () => {
    const texts = { 'pom.xml': '<module>app</module>', 'app/pom.xml': '', mvnw: '#!/bin/sh\n' };
    expect(await checksOf(texts, 'app')).toEqual([
      'sh ../mvnw -B -f ../pom.xml -pl app -am test --fail-at-end',
    ]);
  });
});

describe('Gradle', () => {
  const plugins = 'plugins {\n  checkstyle\n  alias(libs.plugins.spotless)\n  // id("detekt")\n}\n';
  table([
    [
      'the Kotlin DSL',
      { 'build.gradle.kts': plugins, gradlew: '#!/bin/sh\nexec java "$@"\n' },
      [
        'sh ./gradlew spotlessCheck',
        'sh ./gradlew checkstyleMain checkstyleTest',
        'sh ./gradlew test --continue',
      ],
    ],
    [
      'CI builds',
      { 'build.gradle.kts': plugins, ...ci('./gradlew build') },
      ['gradle spotlessCheck', 'gradle check -x test', 'gradle test --continue'],
    ],
    [
      'a wrapper without its jar',
      { 'settings.gradle': '', gradlew: '#!/bin/sh\n', 'gradle/wrapper/gradle-wrapper.properties': '' },
      ['gradle test --continue'],
    ],
    [
      'Kotlin Multiplatform',
      { 'build.gradle.kts': 'kotlin("multiplatform")' },
      ['gradle allTests --continue'],
    ],
  ]);

  test("set-up knows each project's build folder", async () => {
    const settings = 'include(\n  ":app",\n  ":libs:core"\n)\n';
    const [{ outputs }] = await setupOf({ 'settings.gradle.kts': settings, 'app/a': '', 'libs/core/a': '' });
    expect(outputs.filter((path) => path.endsWith('build/'))).toEqual([
      'build/',
      'app/build/',
      'libs/core/build/',
    ]);
  });
});

describe('.NET', () => {
  const both = (target) => [`dotnet build ${target}`, `dotnet test ${target}`];
  table([
    ['several solutions', { 'App.Samples.sln': '', 'App.sln': '', 'App.slnx': '' }, both('App.slnx')],
    [
      'the solution that CI names',
      { 'All.sln': '', 'Shop.sln': '', ...ci('dotnet test Shop.sln') },
      both('Shop.sln'),
    ],
    ['a name with a space', { 'src/My App.sln': '' }, both("'src/My App.sln'")],
    ['a C++ solution', { 'A.sln': '"A.vcxproj"' }, [null]],
    ['a project without tests', { 'App.csproj': '' }, ['dotnet build App.csproj', null]],
    [
      'projects without a solution',
      { 'src/A/A.csproj': '', 'tests/B/B.fsproj': '<PackageReference Include="xunit" />' },
      [
        'failed=0; dotnet build src/A/A.csproj || failed=1; dotnet build tests/B/B.fsproj || failed=1; [ $failed = 0 ]',
        'dotnet test tests/B/B.fsproj',
      ],
    ],
    ["a sample in another ecosystem's project", { 'package.json': '{}', 'tests/A/A.csproj': '' }, [null]],
    [
      'CI checks the format',
      { 'A.sln': '', ...ci('dotnet format whitespace --verify-no-changes --no-restore') },
      ['dotnet format whitespace --verify-no-changes A.sln', ...both('A.sln')],
    ],
    [
      'Microsoft.Testing.Platform',
      { 'A.sln': '', 'global.json': '{ "test": { "runner": "Microsoft.Testing.Platform" } }' },
      ['dotnet build A.sln', 'dotnet test --solution A.sln'],
    ],
  ]);

  test("set-up runs again when one of a solution's projects changes", async () => {
    const [{ inputs }] = await setupOf({ 'src/A.sln': 'Project("{1}") = "A", "A\\A.csproj", "{2}"' });
    expect(inputs).toContain('src/A/A.csproj');
  });
});

describe('Ruby', () => {
  table([
    [
      'Rails',
      { Gemfile: 'gem "rubocop-rails-omakase"', '.rubocop.yml': '', 'bin/rails': '', 'test/a': '' },
      ['bundle exec rubocop', 'bundle exec rails test'],
    ],
    [
      'Rails with RSpec',
      { Gemfile: 'gem "rspec-rails"', 'bin/rails': '', 'test/a': '', 'spec/a': '' },
      ['bundle exec rspec'],
    ],
    [
      'a gem',
      {
        Gemfile: 'gemspec',
        'a.gemspec': 's.add_development_dependency("standard")',
        Rakefile: 'Minitest::TestTask.create',
      },
      ['bundle exec standardrb', 'bundle exec rake test'],
    ],
    ['RuboCop is not in the bundle', { Gemfile: '# gem "rubocop"', '.rubocop.yml': '' }, [null]],
    ['no Gemfile', { Rakefile: 'Rake::TestTask.new(:test)' }, ['rake test']],
    ['Minitest specs that a Rake task runs', { Rakefile: 'task "spec" do\nend' }, ['rake spec']],
  ]);

  test('a folder that the user has chosen for gems is replaced, unless it is in the project', () => {
    const work = scratchFolder({ ruby: '#!/bin/sh\n' });
    const place = { cwd: work, work, caches: '/caches', scratch: work, isCheck: false };
    expect(toolchainVariables({ PATH: work, BUNDLE_PATH: '/gems' }, place).BUNDLE_PATH).toMatch(
      /^\/caches\//,
    );
    expect(toolchainVariables({ PATH: work, BUNDLE_PATH: 'vendor/bundle' }, place)).not.toHaveProperty(
      'BUNDLE_PATH',
    );
  });
});

describe('PHP', () => {
  const composer = (packages, more = {}) => ({
    'composer.json': JSON.stringify({
      'require-dev': Object.fromEntries(packages.map((name) => [name, '*'])),
      ...more,
    }),
  });
  table([
    [
      'Laravel',
      { ...composer(['nunomaduro/collision', 'laravel/pint']), artisan: '' },
      ['vendor/bin/pint --test', 'php artisan test'],
    ],
    [
      'Pest in another folder',
      composer(['pestphp/pest'], { config: { 'bin-dir': 'tools' } }),
      ['tools/pest'],
    ],
    [
      'scripts that check, and scripts that write',
      {
        ...composer(['phpstan/phpstan', 'friendsofphp/php-cs-fixer'], {
          scripts: {
            fix: 'php-cs-fixer fix',
            baseline: 'phpstan --generate-baseline',
            types: 'phpstan analyse src',
          },
        }),
        '.php-cs-fixer.dist.php': '',
      },
      ['vendor/bin/php-cs-fixer fix --dry-run --diff', 'composer types', null],
    ],
    [
      'a test script that runs the other tools',
      composer(['phpstan/phpstan'], { scripts: { types: 'phpstan', test: ['@types', 'phpunit'] } }),
      ['composer test'],
    ],
    ['an invalid composer.json', { 'composer.json': '{', 'phpunit.xml': '' }, ['phpunit']],
  ]);
});

test("a JavaScript project's Gemfile and composer.json need no set-up", async () => {
  expect(await setupOf({ 'package.json': '{}', Gemfile: 'gem "cocoapods"', 'composer.json': '{}' })).toEqual(
    [],
  );
});

test.each([
  ['App.Tests/Helper.cs', 'test'],
  ['App.Tests.Unit/Helper.cs', 'test'],
  ['Tests/AppTests/Helper.swift', 'test'],
  ['app/src/androidTest/Helper.kt', 'test'],
  ['src/App/App.csproj', 'config'],
  ['Directory.Build.props', 'config'],
  ['phpunit.xml', 'config'],
  ['phpunit.dist.xml', 'config'],
  ['Rakefile', 'config'],
  ['.rspec', 'config'],
  ['Package.swift', 'config'],
  ['buildSrc/src/main/kotlin/testing.gradle.kts', 'config'],
  ['lib/test_mode.rb', undefined],
  ['App.Contests/Entry.cs', undefined],
])('%s is guarded as %s', (path, kind) => expect(guardedKind(path)).toBe(kind));
