import { expect, test } from 'vitest';
import { looksStray, onlyChangesOf } from '../../../domain/verification/changes.ts';
import { guardedKind } from '../../../workspace/toolchains/index.ts';

const file = (path, before = '', after = 'x') => ({ path, before: async () => before, text: () => after });

test.each([
  ['nothing', []],
  ['documentation', [file('NOTES.md'), file('notes.txt')]],
  ['comments', [file('README.md'), file('a.js', 'a();\n', '// Later\n/* and\n more */\n\na();\n')]],
  ['comments', [file('a.py', 'a()\n', '# Later\na()\n')]],
  ['tests', [file('test/a.test.js'), file('a.py', 'a()\n', 'a()\n# Later\n')]],
  [null, [file('a.js', 'a();\n', '/* x */ b(); /* y */\na();\n')]],
  [null, [file('a.c', 'int a;\n', '#include <b.h>\nint a;\n')]],
  [null, [file('a.py', 'if a:\n  b()\n', 'if a:\nb()\n')]],
  [null, [file('run.sh', 'a\n', 'a\n')]],
  [null, [file('test/a.test.js'), file('package.json')]],
])('the changes are only %s', async (kind, files) => {
  expect(await onlyChangesOf(files, guardedKind)).toBe(kind);
});

test('notes, backups and scratch files look stray, and ordinary files do not', () => {
  const stray = [
    'NOTES.md',
    'src/a.js.bak',
    'debug_login.py',
    'IMPLEMENTATION_SUMMARY.md',
    'out.log',
    'a.js~',
  ];
  const ordinary = ['README.md', 'src/notes.js', 'src/template.js', 'src/debugger.js', 'test/fixtures/a.log'];

  expect([...stray, ...ordinary].filter((path) => looksStray(path, guardedKind))).toEqual(stray);
});
