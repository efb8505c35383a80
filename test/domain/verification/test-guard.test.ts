import { expect, test } from 'vitest';
import { baselineText } from '../../../domain/verification/test-guard/baseline.ts';
import { readCoverage } from '../../../domain/verification/test-guard/coverage.ts';
import { countSkipsOfOldTests, readTests } from '../../../domain/verification/test-guard/tests.ts';
import { guardedKind } from '../../../workspace/toolchains/index.ts';

test.each([
  ['src/a.spec.tsx', 'test'],
  ['pkg/a_test.go', 'test'],
  ['pkg/testdata/in.txt', 'test'],
  ['src/test/java/a/CalcTest.java', 'test'],
  ['out.golden', 'snapshot'],
  ['web/vitest.config.ts', 'config'],
  ['build.gradle.kts', 'config'],
  ['src/latest.js', undefined],
  ['src/main/java/Contest.java', undefined],
  ['spec/design.md', undefined],
])('%s is guarded as %s', (path, kind) => {
  expect(guardedKind(path)).toBe(kind);
});

test.each([
  ['a_test.go', 'func TestA(t *testing.T) {\n}\n// func TestB(t *testing.T) {', ['TestA'], 0, 0],
  [
    'a_test.go',
    'func TestA(t *testing.T) {\n\tt.Skip("x")\n}\nfunc TestMain(m *testing.M) {}',
    ['TestA', 'TestMain'],
    1,
    1,
  ],
  [
    'a_test.go',
    '//go:build never\nfunc TestA(t *testing.T) {}\nfunc TestMain(m *testing.M) { os.Exit(m.Run()) }',
    ['TestA', 'TestMain'],
    1,
    0,
  ],
  [
    'ATest.java',
    '@Disabled @Test\n@DisplayName("x") void adds() {}\n/* @Test void gone() {} */',
    ['adds'],
    1,
    0,
  ],
  [
    'a.test.ts',
    "describe.skip('s', () => { it.only('a', f); test.each([1])('b %d', f); });",
    ['a', 'b %d'],
    1,
    1,
  ],
])('%s: %j', (path, source, names, skips, bypasses) => {
  const tests = readTests(path, source);

  expect([tests.names, countSkipsOfOldTests(tests, new Set(names)), tests.bypasses]).toEqual([
    names,
    skips,
    bypasses,
  ]);
});

test('a baseline keeps new dependencies, and takes back what bears on the tests', () => {
  const pom = (inside) => `<project>${inside}</project>`;
  const excludes = '<build><excludes>A</excludes></build>';
  expect(baselineText('pom.xml', pom(''), pom(`<dependencies/>${excludes}`))).toBe(pom('<dependencies/>\n'));
  expect(
    baselineText('pom.xml', pom(''), pom('<properties><skipTests>true</skipTests></properties>')),
  ).toBeUndefined();
  expect(baselineText('build.gradle', 'a', 'a\ntestImplementation "junit"')).toBe(
    'a\ntestImplementation "junit"',
  );
  expect(baselineText('build.gradle', 'a', 'a\ntest.enabled = false')).toBeUndefined();
  const json = baselineText(
    'package.json',
    '{"scripts": {"test": "a"}}',
    '{"scripts": {"test": "b"}, "jest": {}, "dependencies": {}}',
  );
  expect(JSON.parse(json)).toEqual({ scripts: { test: 'a' }, dependencies: {} });
});

test.each([
  ['SF:a\r\nDA:1,2\r\nDA:2,0\r\nLF:2\r\nLH:1\r\nend_of_record', 50],
  ['{"total": {"lines": {"total": 4, "covered": 3}}}', 75],
  ['{"/a.js": {"s": {"0": 1, "1": 0, "2": 0, "3": 0}}}', 25],
  ['<?xml version="1.0"?>\n<coverage branch-rate="0" line-rate="0.5" lines-valid="2">', 50],
  ['<coverage line-rate="1" lines-valid="0">', undefined],
  ['{}', undefined],
  ['', undefined],
])('the coverage of %j is %s', (report, percent) => {
  expect(readCoverage(report)).toBe(percent);
});

test.each([
  ['ATests.cs', '[Fact(Skip = "x")]\npublic async Task Adds() {}\n// [Fact] void Gone() {}', ['Adds'], 1, 0],
  ['ATests.cs', '[Ignore("x")]\n[Test] public void Adds() { items.Skip(1); }', ['Adds'], 1, 0],
  ['a_spec.rb', 'xit "adds" do\nend\nfit "doubles" do\n  skip = 1\nend\n', ['adds', 'doubles'], 1, 1],
  ['a_test.rb', 'def test_adds\n  skip "later"\nend\n# def test_gone\n', ['test_adds'], 1, 0],
  [
    'ATest.php',
    '/** @test */\nfunction adds() { $this->markTestSkipped(); }\nfunction testB() {}',
    ['adds', 'testB'],
    1,
    0,
  ],
  ['ATest.php', "it('adds', function () { $a->all()->skip(1); })->only();", ['adds'], 0, 1],
])('.NET, Ruby and PHP: %s with %j', (path, source, names, skips, bypasses) => {
  const tests = readTests(path, source);
  expect([tests.names, countSkipsOfOldTests(tests, new Set(names)), tests.bypasses]).toEqual([
    names,
    skips,
    bypasses,
  ]);
});

test("the base's tests get new .NET and PHP dependencies, but not new ways to leave tests out", () => {
  const withPackage = '<Project>\n<PackageReference Include="Serilog" />\n</Project>';
  for (const [line, kept] of [
    ['<ProjectReference Include="../Core/Core.csproj" />', true],
    ['<Compile Remove="OldTests.cs" />', false],
    ['<IsTestProject>false</IsTestProject>', false],
    ['<VSTestTestCaseFilter>Name!=Old</VSTestTestCaseFilter>', false],
  ]) {
    const changed = withPackage.replace('</Project>', `${line}\n</Project>`);
    expect(baselineText('A.csproj', withPackage, changed)).toBe(kept ? changed : undefined);
  }
  expect(baselineText('A.slnx', 'a\ntests', 'a\nb\ntests')).toBe('a\nb\ntests');
  expect(baselineText('A.slnx', 'a\ntests', 'a\nb')).toBeUndefined();
  const after = '{"require": {"a/b": "1"}, "scripts": {"test": "true"}}';
  expect(JSON.parse(baselineText('composer.json', '{"scripts": {"test": "phpunit"}}', after))).toEqual({
    require: { 'a/b': '1' },
    scripts: { test: 'phpunit' },
  });
});
