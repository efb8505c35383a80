import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { printAll } from '../../client/cli/output/terminal.ts';
import { failureExcerpt } from '../../domain/verification/checks/excerpt.ts';
import { launch } from '../../workspace/git/launcher/launcher.ts';
import { LineReader } from '../../workspace/store/run-files/line-reader.ts';
import { scratchFolder } from '../support/scratch.ts';

test('a growing file is read as whole lines, wherever its writes are cut', () => {
  const dir = scratchFolder();
  let files = 0;
  const holds = (lines, cut) => {
    const path = join(dir, String(files++));
    const reader = new LineReader(path, { bytes: 4096 });
    const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''));
    const read = [];
    for (let start = 0; start < bytes.length; start += cut) {
      appendFileSync(path, bytes.subarray(start, start + cut));
      read.push(...reader.read());
    }
    expect(read).toEqual(lines);
  };
  fc.assert(fc.property(fc.array(fc.string({ unit: 'grapheme' })), fc.integer({ min: 1, max: 40 }), holds), {
    seed: 1,
  });
});

test('a line too long to hold is dropped, and the next is whole', () => {
  const dir = scratchFolder({ log: `${'x'.repeat(100)}\nnext\n` });
  const reader = new LineReader(join(dir, 'log'), { bytes: 16 });

  expect(Array.from({ length: 10 }, () => reader.read()).flat()).toEqual(['next']);
});

test('a failure in the middle of long output reaches the excerpt', () => {
  const passing = (from) =>
    Array.from({ length: 3000 }, (_, index) => `ok ${from + index} - handles an error`);
  const excerpt = failureExcerpt(
    [...passing(0), '\x1b[31mnot ok - rounds\x1b[0m', '  expected: 899', ...passing(3000), '# fail 1'].join(
      '\n',
    ),
  );

  expect(excerpt).toMatch(/not ok - rounds\n {2}expected: 899.*# fail 1$/s);
  expect(excerpt.length).toBeLessThan(6200);
});

test('the shell that launches git passes any word on unchanged', async () => {
  const word = fc.string({ unit: fc.constantFrom(...'a \n\t\'"`$\\;&|<>(){}*?~#!=é', '$(', '-') });
  const holds = async (words, value) => {
    const script = 'printf "%s\\0" "$VALUE" "$@"; echo oops >&2; exit 3';
    const { stdout, stderr, exitCode } = await launch(['sh', '-c', script, 'sh', ...words], {
      cwd: '/',
      timeoutMs: 60_000,
      env: { VALUE: value },
    });
    expect([stdout.toString().split('\0'), stderr.toString(), exitCode]).toEqual([
      [value, ...words, ''],
      'oops\n',
      3,
    ]);
  };
  await fc.assert(fc.asyncProperty(fc.array(word), word, holds), { seed: 1 });
});

test('a file that is read backwards gives its complete lines, and then only the later ones', () => {
  const path = join(scratchFolder(), 'log');
  const lines = ['', 'é'.repeat(100_000), ...Array.from({ length: 30_000 }, (_, index) => `é ${index}`), ''];
  appendFileSync(path, `${lines.join('\n')}\nhalf a`);
  const reader = new LineReader(path, { bytes: 4096 });

  expect([...reader.readBackwards()].reverse().flat()).toEqual(lines);
  appendFileSync(path, ' line\n');
  expect(reader.read()).toEqual(['half a line']);
  expect([...new LineReader(`${path}.missing`, { bytes: 16 }).readBackwards()]).toEqual([]);
});

test('more lines can be printed than a call can have arguments', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValueOnce(true);
  printAll(Array(300_000).fill('a'));
  expect(write).toHaveBeenCalledWith('a\n'.repeat(300_000));
  write.mockRestore();
});
