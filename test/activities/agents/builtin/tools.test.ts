// Every tool on real files, called as its activity calls it.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  lstatSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { applyReplacement } from '../../../../activities/agents/builtin/tools/files/replace.ts';
import { sha256 } from '../../../../workspace/store/digest.ts';
import { serving } from '../../../support/model.ts';
import { lines, workspace } from '../../../support/tools.ts';

test('read_file gives 150 lines, and the offset of the rest', async () => {
  const { call } = workspace({ a: lines(200), wide: `${'x'.repeat(1000)}\n`.repeat(100), binary: 'a\0b' });

  expect(await call('read_file', { path: 'a' })).toMatch(
    /^1\tline 1\n[\s\S]*150\tline 150\n\[200 lines in all. Read on with offset 151.\]$/,
  );
  expect(await call('read_file', { path: 'a', offset: '199', limit: null })).toBe(
    '199\tline 199\n200\tline 200',
  );
  expect(await call('read_file', { path: 'wide' })).toMatch(
    /\n23\tx+\n\[100 lines in all. Read on with offset 24.\]$/,
  );
  expect(await call('read_file', { path: 'binary' })).toMatch(/^ERROR binary is binary/);
  expect(await call('read_file', { path: 'a', page: 9 })).toMatch(
    /\[read_file has no page, which had no effect.\]$/,
  );
  expect(await call('read_file', { path: 'none' })).toMatch(/^ERROR .*glob/);
});

test('listing and searching pass over what git ignores, whatever the glob', async () => {
  const { call } = workspace({
    '.gitignore': 'built\n',
    'built/a.js': 'needle',
    '.git/config': 'needle',
    'src/deep/a.js': 'before\r\nneedle\r\nafter\r\n',
    'src/main.py': '-needle',
    'package.json': '{"scripts": {"test": "true"}}',
  });

  expect(await call('glob', { pattern: '**/*.{js,py}' })).toBe('src/deep/a.js\nsrc/main.py');
  for (const pattern of ['app/(auth)/**', 'app', 'app/', '*.tsx,*.jsx'])
    expect(await workspace({ 'app/(auth)/a.tsx': '' }).call('glob', { pattern })).toBe('app/(auth)/a.tsx');
  expect(await call('list_dir')).toBe(
    '.gitignore\npackage.json\nsrc/ (2 files)\n  deep/ (1 file)\n  main.py',
  );
  expect(await call('search_codebase', { pattern: 'needle$', glob: '*.js', context: 1 })).toBe(
    'src/deep/a.js:1-before\nsrc/deep/a.js:2:needle\nsrc/deep/a.js:3-after',
  );
  expect(await call('search_in_file', { path: 'src/main.py', pattern: '-needle' })).toMatch(
    /main.py:1:-needle$/,
  );
  expect(await call('search_codebase', { pattern: 'a(' })).toMatch(/^ERROR .*unclosed group.*escape/);
  expect(await call('load_files', { pattern: 'src/**' })).toMatch(
    /^==> src\/deep\/a.js <==\nbefore\n[\s\S]*-needle/,
  );
  expect(await call('explain_code')).toMatch(
    /Manifests: package.json\nChecks: npm test\nLikely entry points: src\/main.py/,
  );
});

test('a search with a great many matches is cut short', async () => {
  const found = await workspace({ a: lines(500_000) }).call('search_codebase', { pattern: 'line' });
  expect([found.length < 25_000, found.endsWith('Narrow the pattern or the glob.]')]).toEqual([true, true]);
});

test.each([
  ['a.js', 'class Cart {\n  total() {\n    const inner = 1;\n  }\n}\n', [2, 4]],
  ['a.cjs', 'const Cart = {\n  total: () => {\n  },\n};\n', [2, 3]],
  ['a.ts', 'export class Cart<T> {\n  total = (): T => {\n  };\n}\n', [2, 3]],
  ['a.tsx', 'class Cart {\n  total() {\n    return <b>é😀</b>;\n  }\n}\n', [2, 4]],
  ['a.py', 'class Cart:\n    @property\n    def total(self):\n        pass\n', [2, 4]],
  ['a.go', 'package a\ntype Cart struct{}\nfunc (c *Cart) total() {\n}\n', [3, 4]],
  ['a.rs', 'struct Cart;\nimpl<T> Cart<T> {\n    fn total() {\n    }\n}\n', [3, 4]],
  ['A.java', 'class Cart {\n  @Override\n  int total() {\n  }\n}\n', [2, 4]],
])('symbols of %s', async (file, source, [from, to]) => {
  const { call, path } = workspace({ [file]: source, 'notes.txt': 'total' });
  const body = source
    .split('\n')
    .slice(from - 1, to)
    .map((line, index) => `${from + index}\t${line}`);

  expect(await call('read_file_outline', { path: file })).toMatch(
    new RegExp(`Cart[\\s\\S]*\\n${from}-${to}\\t.*total.*$`),
  );
  expect(await call('find_symbol', { name: 'TOT' })).toMatch(
    new RegExp(`^${file}:\\d: .*total.*\\(in Cart\\)$`),
  );
  expect(await call('read_symbol', { name: 'Cart.total' })).toBe([`==> ${file} <==`, ...body].join('\n'));
  writeFileSync(path(file), source.replace('total', 'totty'));
  expect(await call('find_symbol', { name: 'tot' })).toContain('totty');
});

test('edits keep line ends, the byte order mark, the mode and a link', async () => {
  const { call, path, read } = workspace({ real: '\uFEFFone\r\ntwo\r\nthree\r\n' });
  chmodSync(path('real'), 0o754);
  symlinkSync('real', path('link'));

  await call('edit_file', { path: 'link', old_string: 'one\ntwo', new_string: '$&\n1\n2' });
  expect(read('real')).toBe('\uFEFF$&\r\n1\r\n2\r\nthree\r\n');
  await call('read_file', { path: 'real' });
  await call('write_file', { path: 'link', content: 'new\n' });
  expect([
    read('real'),
    statSync(path('real')).mode & 0o777,
    lstatSync(path('link')).isSymbolicLink(),
  ]).toEqual(['\uFEFFnew\r\n', 0o754, true]);
  await call('delete_file', { path: 'link' });
  expect([existsSync(path('link')), existsSync(path('real'))]).toEqual([false, true]);
});

test('a replacement leaves all around it byte for byte', () => {
  const text = fc.array(fc.constantFrom('a', '\n', '\r\n', 'é')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(
      text,
      text,
      (head, tail) =>
        applyReplacement(`${head}<\r\n>${tail}`, { old_string: '<\n>', new_string: '!' }) ===
        `${head}!${tail}`,
    ),
    { seed: 1 },
  );
});

test('an edit that misses changes nothing, and shows the closest lines', async () => {
  const source = `${lines(30)}function total(items) {\n\treturn sum(items);\n}\n`;
  const { call, read, path } = workspace({ a: source, latin: Buffer.from('caf\xe9', 'latin1') });
  const edits = [
    { old_string: 'line 30', new_string: 'x' },
    { old_string: 'function total(items) {\n  return sum(items);', new_string: 'y' },
  ];

  expect(await call('edit_file_multi', { path: 'a', edits })).toMatch(
    /^ERROR No edit was made, because of edit 2: [\s\S]*:\n31\tfunction total\(items\) {\n32\t\treturn sum\(items\);$/,
  );
  expect(await call('edit_file', { path: 'a', old_string: 'items', new_string: 'z' })).toMatch(
    /occurs 2 times/,
  );
  expect(await call('edit_file', { path: 'latin', old_string: 'caf', new_string: '漢' })).toMatch(
    /not UTF-8/,
  );
  await call('read_file', { path: 'latin' });
  expect(await call('write_file', { path: 'latin', content: 'caf\uFFFD' })).toMatch(/not UTF-8/);
  expect([read('a'), readFileSync(path('latin'), 'latin1')]).toEqual([source, 'caf\xe9']);
});

test('an edit that a crash followed is not made twice', async () => {
  const { call, read } = workspace({ made: 'a b', unmade: 'a' });
  const begun = { type: 'begun', call: 0, digest: sha256('a b'), output: 'Made it.' };
  for (const path of ['made', 'unmade'])
    await call('edit_file', { path, old_string: 'a', new_string: 'a b' }, begun);

  expect([read('made'), read('unmade')]).toEqual(['a b', 'a b']);
});

test('a file that is replaced or deleted leaves a copy', async () => {
  const { call, home } = workspace({ mine: 'my only copy' });
  await call('delete_file', { path: 'mine' });
  expect(readFileSync(join(home, 'replaced/0-0/mine'), 'utf8')).toBe('my only copy');
});

test('no file tool leaves the project or enters .git', async () => {
  const { call, path, outside, read } = workspace({ '.git/config': 'mine', '.ralph.toml': '' });
  writeFileSync(join(outside, 'secret.py'), 'def hidden(): pass');
  for (const [name, target] of Object.entries({
    up: '..',
    'link.py': '../secret.py',
    dangling: '../new',
    git: '.git',
  }))
    symlinkSync(target, path(name));
  const paths = [
    '../secret.py',
    join(outside, 'secret.py'),
    'up/secret.py',
    'up/new/file',
    '.git/config',
    'git/config',
    '.GIT/x',
  ];

  for (const name of [
    'read_file',
    'read_file_outline',
    'search_in_file',
    'list_dir',
    'write_file',
    'edit_file',
    'delete_file',
  ])
    for (const path of [...paths, ...(name === 'delete_file' ? [] : ['link.py', 'dangling'])])
      expect(
        await call(name, { path, content: '', pattern: 'a', old_string: 'e', new_string: '' }),
        `${name} ${path}`,
      ).toMatch(/^ERROR .* is outside the project/);
  expect(await call('search_codebase', { pattern: 'hidden' })).toMatch(/^No match/);
  expect(await call('load_files', { pattern: '../*' })).toMatch(/^No file/);
  expect(await call('write_file', { path: '.ralph.toml', content: '' })).toMatch(/only a person/);
  expect([existsSync(join(outside, 'new')), read('.git/config')]).toEqual([false, 'mine']);
});

test('view_diff shows changes and new files', async () => {
  const { call, path, home } = workspace({ a: 'old\n' });
  execFileSync(
    'sh',
    ['-c', 'git init -q && git add a && git -c user.name=T -c user.email=t@example.invalid commit -qm a'],
    { cwd: path(''), env: { PATH: process.env.PATH, HOME: home } },
  );
  await call('read_file', { path: 'a' });
  for (const file of ['a', 'b']) await call('write_file', { path: file, content: 'new\n' });

  expect(await call('view_diff')).toMatch(/^New file: b\n[\s\S]*-old\n\+new$/);
});

test('commands run, are cut to size, and are refused by the rules', async () => {
  const { call } = workspace({ Makefile: 'all:\n\t@echo built\ntest:\n\t@echo wrong; false\n' });

  expect(await call('run_build')).toBe('`make` exited with status 0.\nbuilt');
  expect(await call('run_test')).toMatch(/^ERROR `make test` exited with status 2.\nwrong/);
  expect(await call('declare_done', { summary: 'Yes' })).toMatch(/^ERROR Not done: the checks fail/);
  expect((await call('run_command', { command: 'yes | head -n 5000000' })).length).toBeLessThan(24_000);
  for (const command of ['false && sudo true', 'false && rm -rf /', 'false && git push'])
    expect(await call('run_command', { command })).toMatch(/^ERROR Refused/);
});

test('facts are replaced by key, and found by any part', async () => {
  const { call } = workspace();
  for (const [key, value] of [
    ['Port', '80'],
    ['port', '8080'],
    ['db', 'sqlite'],
    ['old', 'x'],
    ['old', ''],
  ])
    await call('remember', { key, value });

  expect([await call('recall'), await call('recall', { query: 'SQL' })]).toEqual([
    'db: sqlite\nport: 8080',
    'db: sqlite',
  ]);
});

test('web_search is there only with a key, and falls back on the second engine', async () => {
  vi.stubEnv('FIRST_KEY', 'made-up-1');
  vi.stubEnv('SECOND_KEY', 'made-up-2');
  onTestFinished(() => void vi.unstubAllEnvs());
  const replies = [
    { web: { results: [{ title: 'A', url: 'a.example', description: 'From Brave' }] } },
    null,
    { organic_results: [{ title: 'B', link: 'b.example', snippet: 'From SerpApi' }] },
  ];
  const { url, seen } = await serving((response, _, number) =>
    response.writeHead(replies[number - 1] ? 200 : 429).end(JSON.stringify(replies[number - 1])),
  );
  const { call } = workspace(
    {},
    {
      search: {
        braveKey: 'FIRST_KEY',
        braveUrl: `${url}/brave`,
        serpKey: 'SECOND_KEY',
        serpUrl: `${url}/serp`,
      },
    },
  );

  expect([await call('web_search', { query: 'a&b' }), await call('web_search', { query: 'c' })]).toEqual([
    'A\na.example\nFrom Brave',
    'B\nb.example\nFrom SerpApi',
  ]);
  expect(seen).toMatchObject([
    { url: '/brave?q=a%26b', 'x-subscription-token': 'made-up-1' },
    {},
    { url: '/serp?q=c&engine=google&api_key=made-up-2' },
  ]);
  expect(await workspace().call('web_search', { query: 'a' })).toMatch(/^ERROR There is no tool web_search/);
});
