import { expect, test } from 'vitest';
import {
  attachmentsSchema,
  collectAttachments,
  restoreAttachments,
} from '../../workspace/remote/attachments.ts';
import { scratchRepository } from '../support/repository.ts';

const REF = 'refs/ralph/work/run/001-T1-attempt-1';
const TOKEN = ['ghp', 'Zx81kQw7Lm3Vb9Tn5Yc2Hd6Jf4Rs0PaGe8Ui'].join('_');

test('LFS content and submodule work reach another host, unless they are too large or hold a secret', async () => {
  const host = scratchRepository({ '.gitattributes': '*.bin filter=lfs -text\n' });
  host.sh(`git lfs install --local --skip-repo
    echo small > small.bin; head -c 9000 /dev/zero > large.bin; echo ${TOKEN} > secret.bin; git add -A; git commit -qm work
    keep() { git update-ref ${REF}-submodule-$1 $(git commit-tree -m $1 $(printf '100644 blob %s\\tf\\n' $(echo $2 | git hash-object -w --stdin) | git mktree)); }
    keep lib fixed; keep leak ${TOKEN}`);
  const attachments = await collectAttachments(host.git, { ref: REF, commit: 'HEAD', base: 'HEAD^' }, 5000);

  const other = scratchRepository();
  await restoreAttachments(other.git, REF, attachmentsSchema.parse(attachments));
  expect(other.sh('cat .git/lfs/objects/*/*/*')).toBe('small');
  expect(other.sh("git for-each-ref --format='%(refname)' refs/ralph")).toBe(`${REF}-submodule-lib`);
  expect(other.sh(`git show ${REF}-submodule-lib:f`)).toBe('fixed');
});
