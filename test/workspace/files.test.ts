import { expect, test } from 'vitest';
import { UserError } from '../../domain/errors.ts';
import { decodeText, readText } from '../../workspace/files.ts';
import { scratchFolder } from '../support/scratch.ts';

test.each([
  ['is a folder', () => readText(scratchFolder())],
  ['is not UTF-8 text', () => decodeText(Buffer.of(0xe9), 'notes.md')],
])('a path that %s is reported with a FileError', (problem, read) => {
  expect(read).toThrow(UserError);
  expect(read).toThrow(
    expect.objectContaining({ name: 'FileError', message: expect.stringContaining(problem) }),
  );
});
