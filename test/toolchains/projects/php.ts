// A package whose dependencies come from its own folders. PHPUnit among them is the one on PATH.
const json = (value: unknown) => `${JSON.stringify(value, null, 4)}\n`;

export const composerJson = (more = {}) => ({
  'composer.json': json({
    name: 'demo/calc',
    repositories: [{ type: 'path', url: 'packages/*' }, { 'packagist.org': false }],
    'require-dev': { 'phpunit/phpunit': '*' },
    autoload: { classmap: ['src/'] },
    ...more,
  }),
});

export const phpClass = (name: string, sum: string) => ({
  [`src/${name}.php`]: `<?php\nclass ${name} { static function add($a, $b) { return ${sum}; } }\n`,
});

export const PHP_PROJECT = {
  ...composerJson(),
  ...phpClass('Calc', '$a + $b'),
  'packages/phpunit/composer.json': json({ name: 'phpunit/phpunit', version: '9.0.0', bin: ['phpunit'] }),
  'packages/phpunit/phpunit':
    "#!/usr/bin/env php\n<?php\nrequire 'PHPUnit/Autoload.php';\nPHPUnit\\TextUI\\Command::main();\n",
  'packages/extra/composer.json': json({ name: 'demo/extra', version: '1.0.0' }),
  'phpunit.xml.dist':
    '<phpunit bootstrap="vendor/autoload.php"><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>\n',
  'tests/CalcTest.php': `<?php
class CalcTest extends PHPUnit\\Framework\\TestCase {
  function testAdds() { $this->assertSame(3, Calc::add(1, 2)); }
  function testHasNoReporter() { $this->assertFalse(getenv('PHP_INI_SCAN_DIR')); }
  function testWaits() { $this->markTestSkipped(); }
}
`,
};
