import { expect, test } from 'vitest';
import { problemWith, valuesOf } from '../../editor/settings/definitions.ts';

const FILES = { '.': 'folder', 'docs/': 'folder', docs: 'folder', 'a.md': 'file' };

test.each([
  ['plan', ['a.md', 'docs'], ['b.md']],
  ['provider', ['claude', 'ide'], ['Claude', 'constructor']],
  ['model', ['openai/gpt-5.1'], ['Gemini 3 Flash']],
  ['mode', ['fast', 'planning'], ['slow']],
  ['iterations', ['1', '500'], ['0', '-1', '1.5', 'many']],
  ['parallel', ['64'], ['65']],
  ['candidates', ['8'], ['9']],
  ['maxCost', ['2.50', '$20'], ['0', '0.00', '2,50']],
  ['promptFile', ['a.md'], ['docs', 'b.md']],
  ['progressFile', ['new.txt', 'docs/new.txt'], ['docs', 'none/new.txt']],
])('the values of %s are checked', (name, good, bad) => {
  const isRefused = (value) => !!problemWith(name, value, { values: {}, kindAt: (path) => FILES[path] });

  expect(['', ...good, ...bad].filter(isRefused)).toEqual(bad);
});

test("a choice in the list applies until the editor's setting changes", () => {
  const choices = { model: { value: 'chosen', over: 'old' }, plan: { value: '', over: 'a.md' } };
  const valuesWith = (configured) => valuesOf(choices, (name) => configured[name] ?? '');

  expect(valuesWith({ model: 'old', plan: 'a.md', iterations: '3' })).toEqual({
    model: 'chosen',
    iterations: '3',
  });
  expect(valuesWith({ model: 'new', plan: 'b.md' })).toEqual({ model: 'new', plan: 'b.md' });
});
