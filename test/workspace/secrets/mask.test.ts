import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { registerProjectSecrets } from '../../../workspace/secrets/known.ts';
import { mask, maskInstructions } from '../../../workspace/secrets/mask.ts';
import { readSettingsFile } from '../../../workspace/secrets/settings-files.ts';
import { secretsInSetting } from '../../../workspace/secrets/values.ts';
import { readEnds } from '../../../workspace/store/run-files/logs.ts';
import { scratchRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { githubToken, madeUp } from '../../support/secrets.ts';

const VALUE = madeUp('value');
const TOKEN = githubToken('mask');
const PEM = String(
  generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
);
const JWT = `eyJ${madeUp('a')}.eyJ${madeUp('b')}.${madeUp('c')}`;

const valuesIn = (file, contents) => [
  ...new Set(readSettingsFile(file, Buffer.from(contents)).secrets.map(({ value }) => value)),
];

test('secrets are told from ordinary variables', () => {
  const env = {
    MY_API_KEY: 'abc123def456',
    DATABASE_URL: 'postgres://me:Pa55word99@db/x',
    POSTGRES_PASSWORD: 'postgres',
    KEYBOARD: 'Dvorak-2000',
    SSH_KEY_PATH: 'keys/id_2024',
    SSH_AUTH_SOCK: '/run/user/1000/Agent.1234',
    MAX_TOKENS: '100000000',
    TOKEN_URL: 'https://auth.example.com/token',
    MYSQL_PWD: '/k3Jd9fQz',
    TERM_SESSION: VALUE,
  };

  expect(
    Object.entries(env).flatMap(([name, value]) => secretsInSetting(name, value, 'environment')),
  ).toEqual(['abc123def456', 'Pa55word99', '/k3Jd9fQz']);
});

test.each([
  ['.env', `\ufeffexport DB_PASSWORD="${VALUE}" # the real one\r\nPORT=3000\r\n`],
  ['.env', Buffer.from(`\ufeffDB_PASSWORD=${VALUE}\r\n`, 'utf16le')],
  ['.env', `# OLD_TOKEN=${VALUE}`],
  ['.env', `MAILGUN=${VALUE}`],
  ['.env', `DATABASE_URL=postgres://app:${VALUE}@localhost:5432/app`],
  ['.env', `RPC_URL=https://eth.node.io/v2/${VALUE}`],
  ['.env', `DB="Server=db;User Id=sa;Password=${VALUE};"`],
  ['.env', `VITE_CLIENT_SECRET=${VALUE}`],
  ['.envrc', `use nix\nexport API_TOKEN='${VALUE}'\nPATH_add bin`],
  ['.npmrc', `//npm.acme.io/:_authToken=${VALUE}`],
  ['.netrc', `machine acme.io login me password ${VALUE}`],
  ['local.json', `{ "stripe": { "apiKeys": ["${VALUE}"] }, "password": "Enter your code" }`],
  ['secrets.yml', `db:\n  password: >-\n    ${VALUE}\n  host: db`],
  ['compose.yml', `environment:\n  - DB_PASSWORD=${VALUE}\n  - PORT=3000\ndb: { token: ${VALUE}, port: 1 }`],
  ['secrets.toml', `[db]\npassword = """${VALUE}"""`],
  ['local.properties', `signing.password=${VALUE}`],
  ['local_settings.py', `SECRET_KEY = '${VALUE}'\nAPI_TOKEN = os.environ["API_TOKEN"]`],
  ['wp-config.php', `define('DB_PASSWORD', '${VALUE}');`],
  ['settings.xml', `<server><password>${VALUE}</password></server>`],
  ['master.key', `${VALUE}\n`],
])('%s has exactly one secret in case %#', (file, contents) => {
  expect(valuesIn(file, contents)).toEqual([VALUE]);
});

test.each([
  ['correct horse battery staple', 'SIGNING_PASSPHRASE=correct horse battery staple'],
  [`${VALUE}\nsecond`, `SIGNING_KEY="${VALUE}\nsecond"`],
  ['p@ss#w0rd!x', 'DATABASE_URL=mysql://me:p%40ss%23w0rd!x@db/x'],
  ['Tr0ub4dor#3$x', 'DB_PASSWORD=Tr0ub4dor#3$x'],
  [PEM.split('\n')[1], `KEY="${PEM.replaceAll('\n', '\\n')}"`],
])('an env file has the secret %j', (secret, contents) => {
  expect(valuesIn('.env', contents)).toContain(secret);
});

test('ordinary settings, public keys, defaults and placeholders are not secrets', () => {
  const env = `PORT=3000
NODE_ENV=development
API_URL=https://api.acme.io/v1/customers
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development
TEST_DATABASE_URL=postgres://acmeshop:acmeshop@localhost/test
NEXT_PUBLIC_MAPS_KEY=${VALUE}
STRIPE_KEY=pk_live_${VALUE}
GOOGLE_CLIENT_ID=${VALUE}
RELEASE=3f2a9c1b7e5d4a6f8b0c2d4e6f8a0b1c3d5e7f9a
JWT_SECRET=dev-secret-key
ADMIN_PASSWORD=password123
SESSION_SECRET=change-me-in-production
OPENAI_API_KEY=your_api_key_here
SMTP_PASSWORD=<smtp password>
REDIS_PASSWORD=\${DB_PASSWORD}
TOKEN_EXPIRES_IN=15minutes
CACHE_KEY_PREFIX=acme-shop-v2
PASSWORD_RESET_URL=https://acme.io/reset
GOOGLE_APPLICATION_CREDENTIALS=config/Service-Account.json
MODEL=claude-sonnet-4-5-20250929`;

  expect(valuesIn('.env', env)).toEqual([]);
});

test('no text makes reading an env file fail', () => {
  const text = fc.string({
    unit: fc.constantFrom(...'A=\n\r "\'`#\\$', 'export ', 'PASSWORD', '://a:b@'),
    maxLength: 30,
  });

  fc.assert(
    fc.property(text, (contents) => Array.isArray(valuesIn('.env', contents))),
    { numRuns: 2000 },
  );
});

test.each([
  [`with ${TOKEN}.`, 'with [GITHUB_TOKEN].'],
  [JSON.stringify(`a\n${TOKEN}`), '"a\\n[GITHUB_TOKEN]"'],
  [`\x1b[31m${TOKEN}\x1b[0m`, '\x1b[31m[GITHUB_TOKEN]\x1b[0m'],
  [`aws_secret_access_key = ${madeUp('aws', 40)}`, 'aws_secret_access_key = [AWS_SECRET_ACCESS_KEY]'],
  [`redis://:${VALUE}@cache.acme.io:6379`, 'redis://:[URL_PASSWORD]@cache.acme.io:6379'],
  [`Authorization: Bearer ${JWT}`, 'Authorization: Bearer [JWT]'],
  [`sk_live_${VALUE}`, '[STRIPE_KEY]'],
])('%j is masked by its format, once', (text, masked) => {
  expect([mask(text), mask(masked)]).toEqual([masked, masked]);
});

test.each([
  ['as it is', PEM],
  ['in JSON', JSON.stringify(PEM)],
  ['in a diff', PEM.replace(/^(?=.)/gm, '+')],
  ['with line numbers', PEM.replace(/^(?=.)/gm, '12\t')],
  ['cut short', PEM.split('\n').slice(0, 3).join('\n')],
])('a private key is masked line by line %s', (_, text) => {
  const masked = mask(text);

  for (const line of PEM.split('\n').slice(1, -2)) expect(masked).not.toContain(line.slice(1));
  expect(masked.split('\n')).toHaveLength(text.split('\n').length);
});

test('examples and ordinary code are left alone', () => {
  const text = `ghp_${'x'.repeat(36)} AKIAIOSFODNN7EXAMPLE postgres://dev:Zx81kkq0@localhost/x https://user:password@acme.io
https://me:\${TOKEN}@acme.io //npm.acme.io/:_authToken=\${NPM_TOKEN} task-${VALUE}${VALUE} account_id = 123456789012
if (pem.startsWith('-----BEGIN PRIVATE KEY-----')) return parsePrivateKeyFromPemText(pem);`;

  expect(mask(text)).toBe(text);
  expect(maskInstructions(`Decode ${JWT} with ${TOKEN}`)).toBe(`Decode ${JWT} with [GITHUB_TOKEN]`);
});

test("a project's secrets are masked in every form, and its committed and public values are not", () => {
  const [nested, included, committed, later] = ['nested', 'included', 'committed', 'later'].map((seed) =>
    madeUp(seed),
  );
  const odd = 'p&ß/"w0rd" 4711';
  const publicKey = `AIza${madeUp('maps', 35)}`;
  const { dir, sh } = scratchRepository({
    '.env.example': `APP_KEY=${committed}\n`,
    '.worktreeinclude': 'config/\n',
  });
  sh(
    `mkdir -p apps/web config; echo API_TOKEN=${nested} > apps/web/.env.local; echo 'token: ${included}' > config/a.yml`,
  );
  writeFileSync(
    join(dir, '.env'),
    `APP_KEY=${committed}\nODD_SECRET='${odd}'\nDB_PASSWORD=hunter2\nNEXT_PUBLIC_KEY=${publicKey}\n`,
  );
  registerProjectSecrets(dir);

  expect(mask(`${nested} ${included} ${committed} ${publicKey}`)).toBe(
    `[API_TOKEN] [token] ${committed} ${publicKey}`,
  );
  expect(mask('hunter2 DB_PASSWORD=hunter2')).toBe('hunter2 DB_PASSWORD=[DB_PASSWORD]');
  for (const form of [
    odd,
    JSON.stringify(odd).slice(1, -1),
    encodeURIComponent(odd),
    Buffer.from(odd).toString('base64'),
  ])
    expect(mask(form)).toBe('[ODD_SECRET]');
  for (const user of ['a', 'ab', 'abc']) expect(mask(btoa(`${user}:${nested}`))).toContain('[API_TOKEN]');

  sh(`echo API_TOKEN=${later} > apps/web/.env.local`);
  registerProjectSecrets(dir);
  expect(mask(`${nested} ${later}`)).toBe('[API_TOKEN] [API_TOKEN]');
});

test('marks tell apart two values of one name, and are restored after a restart', async () => {
  const [one, two] = [madeUp('one'), madeUp('two')];
  const dir = scratchFolder({ '.env': `DB_PASSWORD=${one}`, '.env.production': `DB_PASSWORD=${two}` });
  vi.stubEnv('RALPH_HOME', scratchFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const startProcess = async () => {
    vi.resetModules();
    (await import('../../../workspace/secrets/known.ts')).registerProjectSecrets(dir);
    return import('../../../workspace/secrets/marks.ts');
  };
  const text = `${one} ${two} ${TOKEN} ⟦x⟧`;
  const masked = (await startProcess()).maskForModel(text);
  const { unmask } = await startProcess();

  expect(masked).toMatch(/^⟦DB_PASSWORD#\w{8}⟧ ⟦DB_PASSWORD#\w{8}⟧ ⟦GITHUB_TOKEN#\w{8}⟧ ⟦x⟧$/);
  expect(unmask(masked, () => true).withheld).toEqual([expect.stringMatching(/^GITHUB_TOKEN#/)]);
  expect(unmask(masked, () => true, `token: ${TOKEN}`)).toEqual({ text, withheld: [] });
  expect(unmask(masked, () => false).text).toBe(masked);
});

test('shortening a log leaves no half of a token', () => {
  const dir = scratchFolder({ log: `start ${TOKEN} middle ${TOKEN} end` });

  expect(readEnds(join(dir, 'log'), 30).toString()).toBe('start \n[88 bytes left out]\n end');
});
