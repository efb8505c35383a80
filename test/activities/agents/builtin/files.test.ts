// The built-in agent's file tools lose nothing and leak nothing.
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { appendFileSync, existsSync, linkSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changeLogOf } from '../../../../activities/agents/builtin/checkpoints.ts';
import { decodeFile, encodeFile } from '../../../../activities/agents/builtin/tools/files/encoding.ts';
import { noteMadeUpSecrets } from '../../../../activities/agents/builtin/tools/secret-marks.ts';
import { useTool } from '../../../../activities/agents/builtin/use-tool.ts';
import { NO_USAGE } from '../../../../domain/run/spending/usage.ts';
import { sha256 } from '../../../../workspace/store/digest.ts';
import { lines, workspace } from '../../../support/tools.ts';

const edit = (path, old_string, new_string) => ({ path, old_string, new_string });

test('write_file replaces only what the model has seen, all of it, as it is now', async () => {
  const { call, path, read } = workspace({ 'a.js': lines(200), wide: `${'x'.repeat(3000)}\nb\n`, empty: '' });
  const write = (file = 'a.js', content = 'new\n') => call('write_file', { path: file, content });

  await call('read_file_outline', { path: 'a.js' });
  await call('search_in_file', { path: 'a.js', pattern: '.' });
  expect(await write()).toMatch(/^ERROR .*First read all of it with read_file/);
  expect(await call('delete_file', { path: 'a.js' })).toMatch(/^ERROR Nothing was deleted/);
  await call('read_file', { path: 'a.js' });
  expect(await write()).toMatch(/^ERROR .*only part.*offset 151/);
  await call('read_file', { path: './a.js', offset: 151 });
  appendFileSync(path('a.js'), 'mine\n');
  expect(await call('delete_file', { path: 'a.js' })).toMatch(/^ERROR .*changed since/);
  expect(await write()).toMatch(/^ERROR .*changed since/);
  await call('edit_file', edit('a.js', 'line 200', 'last'));
  expect(await write()).toMatch(/^ERROR/);
  expect(read('a.js')).toMatch(/last\nmine\n$/);

  await call('load_files', { pattern: 'a.js' });
  await call('edit_file', edit('a.js', 'last', 'final'));
  expect([await write(), await write('a.js', 'newer\n'), await write('empty')]).toEqual(
    Array(3).fill(expect.stringMatching(/^Wrote/)),
  );
  await call('read_file', { path: 'wide' });
  expect(await write('wide')).toMatch(/^ERROR .*offset 1,.*limit 1/);
  await call('read_file', { path: 'wide', limit: 1 });
  expect(await write('wide')).toMatch(/^Wrote/);
});

test('a read does not count once it is summarised, or in the same reply as the write', async () => {
  const { call, conversation, read } = workspace({ a: 'mine\n' });
  await call('read_file', { path: 'a' });
  conversation.add({ type: 'summary', text: 'I read a.', kept: 0, usage: NO_USAGE, ms: 0 });
  const at = conversation.transcript.entries.length;
  const parts = ['read_file', 'write_file'].map((name) => ({
    type: 'call',
    id: name,
    name,
    input: '{"path": "a", "content": "new"}',
  }));
  conversation.add({ type: 'reply', parts, usage: NO_USAGE, ms: 0, cut: false });
  for (const index of [0, 1])
    await useTool({ conversation, signal: new AbortController().signal }, at, index);

  expect(read('a')).toBe('mine\n');
  expect(await call('write_file', { path: 'a', content: 'new' })).toMatch(/^Wrote/);
});

test('any file that is decoded and encoded keeps its bytes', () => {
  const start = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf]);
  const survives = (mark, rest) => {
    const bytes = Buffer.from([...mark, ...rest]);
    const file = decodeFile(bytes);
    return !file || encodeFile(file.text, file.encoding, 'a').equals(bytes);
  };
  fc.assert(fc.property(start, fc.uint8Array({ maxLength: 8 }), survives), { seed: 1, numRuns: 3000 });
});

test.each([
  ['UTF-16LE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16()],
  ['Windows-1252', (text) => Buffer.from(text.replaceAll('€', '\x80'), 'latin1')],
])('a file in %s stays so', async (_, encode) => {
  const { call, path } = workspace({ a: encode('café\r\n5 €\r\n') });

  expect(await call('read_file', { path: 'a' })).toBe('1\tcafé\n2\t5 €');
  await call('edit_file', edit('a', 'café', 'thé\nnoir'));
  expect(readFileSync(path('a'))).toEqual(encode('thé\r\nnoir\r\n5 €\r\n'));
  await call('write_file', { path: 'a', content: 'ü €\n' });
  expect(readFileSync(path('a'))).toEqual(encode('ü €\r\n'));
});

test('in an unknown encoding, only ASCII is edited', async () => {
  const shiftJis = Buffer.from('93fa967b8cea82c582b7', 'hex');
  const { call, path } = workspace({ a: Buffer.concat([shiftJis, Buffer.from(' one')]) });
  await call('read_file', { path: 'a' });

  expect(await call('write_file', { path: 'a', content: 'two' })).toMatch(/^ERROR .*encoding is unknown/);
  expect(await call('edit_file', edit('a', 'one', 'é'))).toMatch(/^ERROR .*only ASCII/);
  await call('edit_file', edit('a', 'one', 'two'));
  expect(readFileSync(path('a'))).toEqual(Buffer.concat([shiftJis, Buffer.from(' two')]));
});

test("a hard link is kept, even through a crash, but a package store's file is not changed", async () => {
  const { call, path, read, outside, spec, conversation } = workspace({ a: 'one' });
  linkSync(path('a'), path('b'));
  writeFileSync(join(outside, 'store'), 'one');
  mkdirSync(path('node_modules'));
  linkSync(join(outside, 'store'), path('node_modules/x.js'));

  for (const file of ['a', 'node_modules/x.js']) {
    await call('edit_file', edit(file, 'one', 'two'));
    expect(conversation.state.turn.calls[0].result.notice).toContain('hard link');
  }
  expect([read('b'), read('node_modules/x.js'), read('../store')]).toEqual(['two', 'two', 'one']);

  changeLogOf(spec).save(Buffer.from('three'), 0o644);
  writeFileSync(path('a'), 'th');
  await call('edit_file', edit('a', 'two', 'three'), {
    type: 'begun',
    call: 0,
    digest: sha256('three'),
    output: 'Made it.',
  });
  expect(read('b')).toBe('three');
});

const SECRET = 'q7Zr4Lm9Xw2Pv8Ks5Tn3Bd6';
const ENV = `PORT=3000\nAPI_SECRET=${SECRET}\n`;

test('no tool shows any part of a secret, wherever its output is cut', async () => {
  const padded = [285, 1985].map((length) => `${'.'.repeat(length)} ${SECRET}\n`).join('');
  const { call, spec } = workspace({ '.env': ENV, padded, 'dist/.env': 'OTHER_TOKEN=h3Jk8Wq1Zx5Cv9Bn2Mf7' });
  const outputs = [
    await call('read_file', { path: '.env' }),
    await call('read_file', { path: 'dist/.env' }),
    await call('read_file', { path: 'padded' }),
    await call('load_files', { pattern: '*' }),
    await call('search_codebase', { pattern: 'q7.' }),
    await call('edit_file', edit('padded', '. nothing', '')),
    await call('run_command', { command: 'cat .env' }),
  ];

  expect(outputs[0]).toMatch(/^1\tPORT=3000\n2\tAPI_SECRET=⟦API_SECRET#\w+⟧$/);
  expect(readFileSync(spec.files.transcript, 'utf8')).not.toMatch(/q7Zr|Tn3Bd6|h3Jk8/);
});

test('a secret stays in its file, whole, while the lines around it change', async () => {
  const { call, read, path, conversation } = workspace({ '.env': ENV });
  const [mark] = /⟦.*⟧/.exec(await call('read_file', { path: '.env' }));
  const refused = [
    ['write_file', { path: '.env.example', content: `API_SECRET=${mark}\n` }],
    ['write_file', { path: '.env.example', content: 'API_SECRET=[API_SECRET]\n' }],
    ['write_file', { path: '.env', content: 'PORT=1\nAPI_SECRET=***\n' }],
    ['edit_file', edit('.env', mark, '⟦API_SECRET⟧')],
    ['edit_file', edit('.env', mark, '⟦API_SECRET#00000000⟧')],
    ['edit_file', edit('.env', 'SECRET=q', 'SECRET=')],
    ['run_command', { command: `echo API_SECRET=${mark} > .env` }],
    ['run_command', { command: 'echo API_SECRET=[API_SECRET] > .env' }],
  ];
  for (const [name, input] of refused)
    expect(await call(name, input), JSON.stringify(input)).toMatch(/^ERROR/);
  expect([read('.env'), existsSync(path('.env.example'))]).toEqual([ENV, false]);

  await call('edit_file', { ...edit('.env', '3', '4'), replace_all: true });
  await call('edit_file', edit('.env', mark, `${mark}\nDEBUG=1`));
  expect(read('.env')).toBe(`PORT=4000\nAPI_SECRET=${SECRET}\nDEBUG=1\n`);
  await call('write_file', { path: '.env', content: `API_SECRET=${mark}\n` });
  expect(read('.env')).toBe(`API_SECRET=${SECRET}\n`);

  const fixture = { path: 'fixture', content: `sk_test_${'a1B2c3D4e5F6'.repeat(2)}` };
  noteMadeUpSecrets(conversation, [{ type: 'call', input: JSON.stringify(fixture) }]);
  await call('write_file', fixture);
  expect(read('fixture')).toBe(fixture.content);
});

test('other files of secrets are masked too, and so is an env file that is committed', async () => {
  const { privateKey } = generateKeyPairSync('ed25519');
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const { call, path, home } = workspace({
    '.env': 'DB_PASSWORD=w9Ht2Qc6Yb1Nf8\n',
    'config/secrets.yml': 'api_token: r5Gd8Jm3Vx7Lp2\n',
    'prod.tfvars': 'db_password = "z4Kn7Tb1Wq9Hs3"\n',
    'deploy.pem': key,
  });
  const commit = 'git init -q; git add .env; git -c user.name=T -c user.email=t@example.invalid commit -qm a';
  execFileSync('sh', ['-ec', commit], { cwd: path(''), env: { PATH: process.env.PATH, HOME: home } });
  const found = await call('search_codebase', { pattern: '^[^-]' });

  expect(found.match(/⟦/g)).toHaveLength(4);
  for (const part of ['w9Ht', 'r5Gd', 'z4Kn', key.split('\n')[1].slice(-20)])
    expect(found).not.toContain(part);
});
