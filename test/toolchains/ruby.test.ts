import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isMissing, openProject } from './support.ts';

const calc = (sum: string) => ({ 'lib/calc.rb': `def add(a, b)\n  ${sum}\nend\n` });
/** No Gemfile here names a source, so Bundler asks no server. */
const gemfile = (...gems: string[]) => gems.map((name) => `gem '${name}'\n`).join('');

describe.skipIf(isMissing('command -v bundle rspec rubocop'))('Ruby', () => {
  test('RSpec and RuboCop, without a lockfile', async () => {
    const project = await openProject({
      ...calc('a + b'),
      Gemfile: gemfile('rspec', 'rubocop'),
      '.rubocop.yml': 'AllCops:\n  DisabledByDefault: true\nLint/UnusedMethodArgument:\n  Enabled: true\n',
      'spec/calc_spec.rb': `require 'calc'
RSpec.describe 'add' do
  it('adds "é"') { expect(add(1, 2)).to eq 3 }
  xit('waits') {}
  context('in a test') { it { expect(ENV['RUBYOPT']).not_to include 'ralph_reporter' } }
end
`,
    });
    expect(project.checks).toEqual(['bundle exec rubocop', 'bundle exec rspec']);
    expect(await project.check(calc('a'))).toMatchObject([
      { exitCode: 1, output: expect.stringContaining('UnusedMethodArgument') },
      {
        exitCode: 1,
        tests: [
          'failed: spec/calc_spec.rb > add > adds "é"',
          'passed: spec/calc_spec.rb > add > in a test > (example)',
          'skipped: spec/calc_spec.rb > add > waits',
        ],
      },
    ]);
    expect(await project.test(calc('a +'))).toMatchObject({ exitCode: 1, errors: ['spec/calc_spec.rb'] });
    expect(await project.build('bundle exec ruby -e 1')).toMatchObject({ exitCode: 0, changed: [] });
  });

  test('a gem with a Rakefile, and Minitest or test-unit', async () => {
    const project = await openProject({
      ...calc('a - b'),
      Gemfile: gemfile('rake', 'minitest', 'test-unit'),
      Rakefile: "require 'rake/testtask'\nRake::TestTask.new\n",
      'test/test_calc.rb': `require 'minitest/autorun'
require 'calc'
class CalcTest < Minitest::Test
  def test_adds; assert_equal 3, add(1, 2); end
  def test_waits; skip; end
end
describe('add') { it('adds zero') { assert_equal 1, add(1, 0) } }
`,
    });
    expect(project.checks).toEqual(['bundle exec rake test']);
    expect((await project.test()).tests).toEqual([
      'failed: CalcTest > test_adds',
      'skipped: CalcTest > test_waits',
      'passed: add > adds zero',
    ]);
    const testUnit = `require 'test/unit'
require 'calc'
class CalcTest < Test::Unit::TestCase
  def test_adds; assert_equal 3, add(1, 2); end
  def test_waits; omit; end
  def test_zero; assert_equal 1, add(1, 0); end
end
`;
    expect((await project.test({ 'test/test_calc.rb': testUnit })).tests).toEqual([
      'failed: CalcTest > test_adds',
      'skipped: CalcTest > test_waits',
      'passed: CalcTest > test_zero',
    ]);
  });

  test.each([undefined, 'off' as const])(
    "a missing gem is installed beside the user's gems, and not among them (sandbox: %s)",
    async (sandbox) => {
      const gemspec = (name) =>
        `Gem::Specification.new('${name}', '1.0') { |gem| gem.summary = gem.author = 'A'; gem.files = ['lib/${name}.rb'] }\n`;
      const project = await openProject(
        {
          Gemfile: gemfile('minitest', 'installed', 'missing'),
          'test/gems_test.rb': `require 'minitest/autorun'
describe('gems') { it('load') { assert require('installed') && require('missing') } }
`,
        },
        {
          sandbox,
          home: {
            'installed.gemspec': gemspec('installed'),
            'missing.gemspec': gemspec('missing'),
            'lib/installed.rb': '',
            'lib/missing.rb': '',
          },
          env: ({ home }) => ({ GEM_HOME: join(home, 'gems') }),
          prepare: `mkdir -p vendor/cache; cache=$PWD/vendor/cache
            (cd; gem build -q installed.gemspec -o installed.gem; gem install --local -N installed.gem
              gem build -q missing.gemspec -o "$cache/missing-1.0.gem") 2>&1
            git add -A; git commit -qm gem`,
        },
      );
      expect(await project.test()).toMatchObject({ exitCode: 0, tests: ['passed: gems > load'] });
      expect(readdirSync(join(project.home, 'gems/gems'))).toEqual(['installed-1.0']);
    },
  );
});
