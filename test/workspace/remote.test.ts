import { expect, test } from 'vitest';
import { TeamKey } from '../../workspace/remote/key.ts';
import { nameOfUrl } from '../../workspace/remote/repository.ts';
import { syncBatchSchema } from '../../workspace/remote/sync-batch.ts';

test.each([
  'git@github.com:Acme/shop.git',
  'ssh://git@github.com:22/acme/shop.git',
  'https://github.com/acme/shop',
  'https://me:made-up@github.com/acme/shop.git/',
  'git://github.com/acme/shop',
])('%s names the same repository as its other addresses', (url) => {
  expect(nameOfUrl(url)).toBe('github.com/acme/shop');
});

test('a folder is one repository by its path and by its URL', () => {
  expect(['/srv/Shop.git', 'file:///srv/Shop.git', '/srv/Shop/.git'].map(nameOfUrl)).toEqual(
    Array(3).fill('/srv/Shop'),
  );
});

test('what is encrypted opens only whole, with its key and for its purpose', () => {
  const key = new TeamKey('one');
  const sealed = key.encrypt(Buffer.from('text'), 'this');
  const altered = sealed.map((byte, index) => (index === 13 ? byte ^ 1 : byte));
  expect(key.decrypt(sealed, 'this')?.toString()).toBe('text');
  expect([
    new TeamKey('two').decrypt(sealed, 'this'),
    key.decrypt(sealed, 'that'),
    key.decrypt(altered, 'this'),
    key.decrypt(sealed.subarray(0, 5), 'this'),
  ]).toEqual(Array(4).fill(undefined));
});

test('a sync batch can hold only files of the mirror', () => {
  const holds = (path) =>
    syncBatchSchema.safeParse({ version: 1, sender: 'a', events: '', files: { [path]: '' } }).success;
  const paths = [
    'web/.ralph/history/1/a',
    '.ralph/history/../../.git/config',
    '../.ralph/pipelines/a',
    '.git/config',
  ];
  expect(paths.map(holds)).toEqual([true, false, false, false]);
});
