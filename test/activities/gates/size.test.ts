import { expect, test } from 'vitest';
import { bulk } from '../../../activities/gates/bulk.ts';
import { ChangedFile } from '../../../activities/gates/gate.ts';
import { changesBetween } from '../../../workspace/git/changes.ts';
import { scratchRepository } from '../../support/repository.ts';

test('the size gate judges what git stores, for new and for tracked files', async () => {
  const { dir, git, sh } = scratchRepository({
    '.gitattributes': '*.bin filter=lfs -text\n',
    'grows.txt': 'small',
    'edited.txt': 'a'.repeat(2000),
    'doubles.txt': 'b'.repeat(2000),
    'old.csv': 'c'.repeat(2000),
  });
  const tree = sh(`git lfs install --local --skip-repo > /dev/null
    add() { head -c $2 /dev/zero >> $1; }
    add grows.txt 1000; add edited.txt 100; add doubles.txt 2000; mv old.csv moved.csv; add moved.csv 10
    mkdir fixtures; for file in new.csv model.bin package-lock.json fixtures/large; do add $file 2001; done
    git add -A; git write-tree`);
  const context = {
    run: { git, spec: { project: '', gates: { maxFileBytes: 1000, fixtures: ['fixtures/'] } } },
    slot: { worktree: { dir } },
  } as never as ConstructorParameters<typeof ChangedFile>[0];
  const files = (await changesBetween(git, 'HEAD', tree)).map(
    (change) => new ChangedFile(context, change, false),
  );

  const findings = await bulk.inspect({ ...context, input: { base: 'HEAD' } as never, tree, files });
  expect(findings.map(({ message }) => message.split(' ', 2).join(' '))).toEqual([
    'doubles.txt grows',
    'grows.txt grows',
    'new.csv has',
  ]);
});
