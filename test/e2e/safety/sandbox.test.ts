import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SANDBOX_TOOL } from '../../support/confined.ts';
import { plan, runAll, sharedSandbox } from '../../support/e2e.ts';

const sandbox = sharedSandbox();
sandbox.allow('sandbox-exec');

test.skipIf(!SANDBOX_TOOL)(
  'a check that needs a hidden login names `readable`, which then opens it',
  async () => {
    mkdirSync(join(sandbox.env.HOME, '.kube'));
    writeFileSync(join(sandbox.env.HOME, '.kube/config'), 'made-up');
    const files = {
      ...plan({ id: 'T1', validation: 'test -f T1.txt && sh cluster.sh' }),
      'cluster.sh': 'cat ~/.kube/config >/dev/null',
    };
    const [project, opened] = [sandbox.project(files), sandbox.project(files)];
    const args = [...runAll('touch T1.txt'), '--max-attempts', '1'];
    const refused = await project.ralph(args, { env: { RALPH_DIAGNOSE: 'false' } });

    expect(project.landed()).toEqual([]);
    expect(refused.output).toContain(
      'hides ~/.kube (to allow access, add the path to `readable` under [sandbox])',
    );

    const allowed = await opened.ralph(args, { env: { RALPH_SANDBOX_READABLE: '~/.kube' } });
    expect([allowed.code, opened.landed()], allowed.output).toEqual([0, ['T1']]);
  },
);
