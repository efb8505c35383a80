// The built-in agent's tools, called in the ways in which real models get them wrong.
import { expect, test } from 'vitest';
import { lines, workspace } from '../../../support/tools.ts';

const SOURCE = 'one\ntwo\nthree\n';
const EDITED = 'one\n2\nthree\n';
const pair = { old_string: 'two', new_string: '2' };

test.each([
  ['edit_file', { file_path: 'a', old_str: 'two', new_str: 2 }],
  ['edit_file', { filePath: 'a', oldString: 'two', newString: '2', replaceAll: 'False' }],
  ['edit_file', { path: 'a', search: 'two', replace: '2', explanation: 'Why' }],
  ['edit_file', { arguments: JSON.stringify({ path: 'a', ...pair }) }],
  ['edit_file', JSON.stringify(JSON.stringify({ path: 'a', ...pair }))],
  ['edit_file', '```json\n{"path": "a", "old_string": "one\ntwo", "new_string": "one\n2",}\n```'],
  ['edit_file', { path: 'a', old_string: '2\ttwo', new_string: '2' }],
  ['edit_file', { path: 'a', old_string: '1\tone\n2\ttwo', new_string: '1\tone\n2\t2' }],
  ['edit_file', { path: 'a', old_string: '     1→one\n     2→two', new_string: 'one\n2' }],
  ['edit_file', { path: 'a', old_string: 'one\ntwo', new_string: '1\tone\n2\t2' }],
  ['edit_file_multi', { path: 'a', edits: JSON.stringify([{ oldText: 'two', newText: '2' }]) }],
  ['edit_file_multi', { path: 'a', edits: pair }],
  ['edit_file_multi', { path: 'a', ...pair }],
  ['write_file', { filename: 'a', contents: '1\tone\n2\t2\n3\tthree\n' }],
])('%s takes %j', async (name, input) => {
  const { call, read } = workspace({ a: SOURCE }, { attended: false });
  expect(await call(name, input)).toMatch(/^(?:Made 1 edit in|Wrote 3 lines to) a\.$/);
  expect(read('a')).toBe(EDITED);
});

test('numbers that are data stay', async () => {
  const table = '1\tone\n2\ttwo\n';
  const { call, read } = workspace({ table, other: 'a\nb\n' }, { attended: false });
  await call('edit_file', { path: 'table', old_string: '2\ttwo', new_string: '2\tzwei\n3\tdrei' });
  for (const path of ['new', 'other']) await call('write_file', { path, content: table });
  expect(['table', 'new', 'other'].map(read)).toEqual(['1\tone\n2\tzwei\n3\tdrei\n', table, table]);
});

test('reading and searching take ranges, folders and absolute paths', async () => {
  const { call, path } = workspace({ 'src/deep/a.js': lines(5), 'src/b.py': 'line 1', 'c.js': 'line 1' });
  const file = path('src/deep/a.js');
  for (const range of [{ start_line: '2', end_line: '3' }, { view_range: [2, 3] }])
    expect(await call('read_file', { file_path: file, ...range })).toMatch(
      /^2\tline 2\n3\tline 3\n\[5 lines[^\n]*$/,
    );
  for (const input of [{ pattern: path('src/**/*.js') }, { glob: '*.js', path: path('src') }])
    expect(await call('glob', input)).toBe('src/deep/a.js');
  for (const where of [{ path: 'src', include: '*.js' }, { path: file }])
    expect(await call('search_codebase', { query: 'LINE 1', case_sensitive: 'false', ...where })).toBe(
      'src/deep/a.js:1:line 1',
    );
});

test('a command may be a list, and name its folder', async () => {
  const { call, read } = workspace({ 'sub dir/a': 'found' });
  expect(await call('run_command', { cmd: ['sh', '-c', 'cat a'], cwd: 'sub dir' })).toMatch(/\nfound$/);
  expect(await call('run_command', { command: 'true; echo ran', cwd: 'none' })).toMatch(
    /^ERROR [^\n]*\n[^\n]*none[^\n]*$/,
  );
  await call('write_file', { path: 'a.json', content: { a: 1 } });
  expect(read('a.json')).toBe('{\n  "a": 1\n}\n');
});

test.each([
  ['write_file', '{"path": "a", "content": "on', /cut short.\nwrite_file takes path, content\./],
  ['write_file', { path: 'a', content: 'x', append: true }, /Nothing was changed, .* no argument append/],
  ['write_file', { path: 'a', stuff: 'x' }, /content is missing. There is no argument stuff./],
  [
    'edit_file',
    { path: 'a', ...pair, replace_all: 'maybe' },
    /replace_all: .*boolean.*\n.*replace_all \(optional\)/,
  ],
  ['edit_file', { path: 'a', old_string: '', new_string: 'x' }, /old_string: is empty.*write_file/],
  ['edit_file', { path: 'a', edits: [pair] }, /Call edit_file_multi/],
  ['edit_file', { path: '/a', ...pair }, /outside the project.* relative to \/.*project/],
])('%s says what is wrong with %j', async (name, input, message) => {
  const { call, read } = workspace({ a: SOURCE }, { attended: false });
  expect(await call(name, input)).toMatch(message);
  expect(read('a')).toBe(SOURCE);
});
