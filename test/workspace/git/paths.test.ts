import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changesBetween, treeWith } from '../../../workspace/git/changes.ts';
import { restoreFiles, snapshotFiles, treeOfFiles } from '../../../workspace/git/checkout/snapshots.ts';
import { literal } from '../../../workspace/git/git.ts';
import { mergeTrees } from '../../../workspace/git/merge.ts';
import { decodePaths, encodePaths } from '../../../workspace/git/paths.ts';
import { scratchRepository } from '../../support/repository.ts';

/** The file systems of macOS refuse a name that is not UTF-8. */
const onLinux = test.skipIf(process.platform !== 'linux');
const CAFE = `"$(printf 'caf\\351')"`;

test('any bytes survive being decoded, stored as JSON and encoded', () => {
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 4 }),
    fc.constantFrom('é', '\u{1F480}', '\uFFFD', '\uFEFF').map((text) => Buffer.from(text)),
  );
  const survives = (pieces) => {
    const bytes = Buffer.concat(pieces);
    expect(encodePaths(JSON.parse(JSON.stringify(decodePaths(bytes))))).toEqual(bytes);
  };
  fc.assert(fc.property(fc.array(piece), survives), { seed: 1, numRuns: 1000 });
});

test('the valid characters beside an invalid byte are decoded as usual', () => {
  expect(decodePaths(Buffer.from([0xc3, 0xa9, 0xe9, 0x2e, 0xf0, 0x9f, 0x92, 0x80]))).toBe(
    'é\udce9.\u{1F480}',
  );
});

onLinux('a name that git listed can be given back to git', async () => {
  const { git, sh } = scratchRepository();
  sh(`echo ours >${CAFE}`);
  const ours = await treeOfFiles(git);
  const [{ path, after }] = await changesBetween(git, 'HEAD', ours);
  expect(await git.run(['cat-file', 'blob', `${ours}:${path}`])).toBe('ours');
  expect(await git.list(['ls-files', '-z', '--others', '--', literal(path)])).toEqual([path]);
  expect(await treeWith(git, 'HEAD', new Map([[path, after]]))).toBe(ours);
  sh(`echo theirs >${CAFE}`);
  expect(await mergeTrees(git, 'HEAD', [ours, await treeOfFiles(git)])).toEqual({ conflicts: [path] });
});

onLinux('a snapshot restores files with odd names, and removes new ones', async () => {
  const { git, sh } = scratchRepository({ '.gitattributes': '* text\n' });
  const position = { session: 'session', entries: 0 };
  const contents = () => sh('find . -name .git -prune -o -print | sort | od -c; cat ./* | od -c');
  sh(`for name in ${CAFE} '"quoted' 'new\nline'; do printf 'a\\r\\n' >"$name"; done`);
  const before = contents();
  const snapshot = await snapshotFiles(git, position);
  sh(`rm ${CAFE} ./*quoted new*; mkdir ${CAFE}.d; touch ${CAFE}.d/${CAFE} ':!x'`);
  await restoreFiles(git, snapshot, position, async () => {});
  expect(contents()).toBe(before);
});
