import type { CheckKind, ProjectCheck } from '../../../../domain/verification/checks/project-check.ts';
import type { RepositoryFolder } from '../../folder.ts';
import { checksThatApply, type Setup, type Toolchain } from '../../toolchain.ts';
import { readComposerManifest } from './composer-manifest.ts';

const hasSettings = ({ list }: RepositoryFolder, name: RegExp): boolean =>
  list().some((file) => name.test(file));

async function testCommand(folder: RepositoryFolder): Promise<string | null> {
  const { bin, dependsOn, scriptText } = await readComposerManifest(folder);
  if (scriptText('test')) return 'composer test';
  if (folder.has('artisan') && dependsOn(/^nunomaduro\/collision$/)) return 'php artisan test';
  if (dependsOn(/^pestphp\/pest$/)) return `${bin}/pest`;
  const isConfigured = hasSettings(folder, /^phpunit(?:\.dist)?\.xml(?:\.dist)?$/);
  if (!isConfigured)
    return dependsOn(/^phpunit\/phpunit$/) && folder.has('tests') ? `${bin}/phpunit tests` : null;
  if (folder.has('bin/phpunit')) return 'php bin/phpunit';
  if (dependsOn(/^symfony\/phpunit-bridge$/) && !dependsOn(/^phpunit\/phpunit$/))
    return `${bin}/simple-phpunit`;
  return dependsOn(/phpunit|testbench/) ? `${bin}/phpunit` : 'phpunit';
}

/** Each tool's kind of check, its package, its settings file, and the call that only checks. */
const TOOLS: [CheckKind, RegExp, RegExp, string][] = [
  ['format', /^laravel\/pint$/, /^(?:pint|composer)\.json$/, 'pint --test'],
  ['format', /php-cs-fixer/, /^\.php-cs-fixer(?:\.dist)?\.php$/, 'php-cs-fixer fix --dry-run --diff'],
  ['lint', /php_codesniffer|coding-standard|\/wpcs$/, /^\.?phpcs\.xml(?:\.dist)?$/, 'phpcs'],
  [
    'typecheck',
    /^phpstan\/phpstan|\/larastan$/,
    /^phpstan(?:\.dist)?\.neon(?:\.dist)?$/,
    'phpstan analyse --no-progress',
  ],
  ['typecheck', /^vimeo\/psalm$|^psalm\/plugin/, /^psalm\.xml(?:\.dist)?$/, 'psalm --no-progress'],
];
/** Options with which a script does more than check. */
const WRITES = /baseline|--alter|--watch|\b(?:phpcbf|rector|psalter)\b/;

async function otherChecks(folder: RepositoryFolder): Promise<ProjectCheck[]> {
  const { bin, dependsOn, scriptText, scriptNames, listsClasses } = await readComposerManifest(folder);
  const checks: ProjectCheck[] = [];
  for (const [kind, packageName, settings, call] of TOOLS) {
    const runsTool = new RegExp(`(?:^|[\\s/])${call.split(' ')[0]}(?:\\.phar)?(?:\\s|$)`);
    if (!dependsOn(packageName) || runsTool.test(scriptText('test'))) continue;
    // The project's own script has the options that the tool needs, such as paths or a memory limit.
    const script = scriptNames.find((name) => {
      const text = scriptText(name);
      const onlyChecks =
        !WRITES.test(text) && (kind !== 'format' || /--test|--dry-run|fixer check/.test(text));
      return (
        /^(?!pre-|post-)[\w:.-]+$/.test(name) && runsTool.test(text) && !/\n|&&|;/.test(text) && onlyChecks
      );
    });
    if (script) checks.push({ kind, command: `composer ${script}` });
    else if (hasSettings(folder, settings)) checks.push({ kind, command: `${bin}/${call}` });
  }
  // An autoloader that lists the classes does not find a new class until the list is made again.
  return [...checks, ...checksThatApply([['build', 'composer dump-autoload', listsClasses]])];
}

async function setup(folder: RepositoryFolder): Promise<Setup[]> {
  if (!folder.has('composer.json')) return [];
  const { vendor, dependsOn } = await readComposerManifest(folder);
  // A JavaScript library may have a composer.json only so that Composer can download the library.
  if (folder.has('package.json') && !dependsOn(/\//) && !(await testCommand(folder))) return [];
  const install: Setup = {
    // Without a lockfile in git, `install` would obey the outdated lockfile of an earlier set-up.
    command: `composer ${folder.has('composer.lock') ? 'install' : 'update'} --no-interaction`,
    folder: folder.path,
    inputs: ['composer.json', 'composer.lock'].map(folder.fromRoot),
    produces: vendor,
    outputs: vendor === 'vendor' ? [`${folder.fromRoot(vendor)}/`] : [],
    requires: { program: 'composer', install: 'Install PHP and Composer.' },
  };
  // A Laravel application does not start without a key.
  const createKey: Setup = {
    command: 'test -f .env || { cp .env.example .env && php artisan key:generate; }',
    folder: folder.path,
    inputs: [],
    produces: '.env',
  };
  return folder.has('artisan') && folder.has('.env.example') ? [install, createKey] : [install];
}

export const php: Toolchain = {
  manifests: ['composer.json'],
  setup,
  test: testCommand,
  checks: otherChecks,
  // Composer would stop a script after five minutes. ralph has its own timeouts.
  variables: (env) => ({ COMPOSER_PROCESS_TIMEOUT: env.COMPOSER_PROCESS_TIMEOUT ?? '0' }),
  sandbox: () => ({ xdgCaches: ['COMPOSER_CACHE_DIR'] }),
  guard: {
    tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.php|[^/]+\.phpt/],
    config: [
      /composer\.json|\.?(?:phpunit|phpcs|psalm)(?:-baseline)?(?:\.dist)?\.xml(?:\.dist)?/,
      /phpstan[\w.-]*\.neon(?:\.dist)?|pint\.json|\.php-cs-fixer(?:\.dist)?\.php/,
    ],
  },
};
