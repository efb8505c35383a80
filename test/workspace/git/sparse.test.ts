import { join } from 'node:path';
import { expect, test } from 'vitest';
import { treeOfFiles } from '../../../workspace/git/checkout/snapshots.ts';
import { commitFiles } from '../../../workspace/git/commits/files.ts';
import { readDocument } from '../../../workspace/plan/files/documents.ts';
import { scratchRepository } from '../../support/repository.ts';

test.each(['--cone app', '--cone --sparse-index app', '--no-cone /app/'])(
  'with the sparse checkout %s, a file outside the patterns is neither deleted nor left out',
  async (patterns) => {
    const { dir, git, sh } = scratchRepository({
      'app/a': '',
      'app/gone': '',
      'docs/log.md': 'done\n',
      'lib/b': '',
    });
    sh(`git sparse-checkout set ${patterns}; rm app/gone; mkdir new; touch new/c`);
    const changesIn = (treeish) => sh(`git diff-tree -r --name-status HEAD ${treeish}`).split('\n');

    const texts = ['docs/log.md', 'docs/none.md', 'app/gone'].map((path) => readDocument(join(dir, path)));
    expect(texts).toEqual(['done\n', null, null]);
    expect(changesIn(await treeOfFiles(git))).toEqual(['D\tapp/gone', 'A\tnew/c']);
    const commit = await commitFiles(git, sh('git rev-parse HEAD'), new Map([['docs/log.md', '']]), 'Edit');
    expect(changesIn(commit)).toEqual(['M\tdocs/log.md']);
  },
);
