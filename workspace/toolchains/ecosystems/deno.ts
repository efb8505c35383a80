import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import * as z from 'zod';
import type { RepositoryFolder } from '../folder.ts';
import { checksThatApply, movedBy, type Toolchain } from '../toolchain.ts';

const MANIFESTS = ['deno.json', 'deno.jsonc'];
const settingsSchema = z.object({ tasks: z.record(z.string(), z.unknown()) }).catch({ tasks: {} });

/** Beside a package.json, deno.json usually only publishes the package to JSR. */
const usesDeno = ({ has }: RepositoryFolder): boolean => MANIFESTS.some(has) && !has('package.json');

export const deno: Toolchain = {
  manifests: MANIFESTS,
  setup(folder) {
    if (!usesDeno(folder)) return [];
    return [
      {
        command: folder.has('deno.lock') ? 'deno install --frozen' : 'deno install',
        folder: folder.path,
        inputs: [...MANIFESTS, 'deno.lock'].map(folder.fromRoot),
        produces: null,
        requires: { program: 'deno', install: 'Install Deno 2 from https://deno.com.' },
      },
    ];
  },
  async test(folder) {
    if (!usesDeno(folder)) return null;
    const { tasks } = settingsSchema.parse(parse(await folder.read(MANIFESTS.find(folder.has) ?? '')));
    const hasTask = 'test' in tasks && !JSON.stringify(tasks.test).includes('--watch');
    return hasTask ? 'deno task test' : 'deno test --allow-all --permit-no-files';
  },
  checks: (folder) =>
    checksThatApply([
      ['format', 'deno fmt --check', usesDeno(folder)],
      ['lint', 'deno lint', usesDeno(folder)],
    ]),
  sandbox: ({ nativeCache }) => ({ caches: { deno: movedBy('DENO_DIR', join(nativeCache, 'deno')) } }),
  guard: { config: [/deno\.jsonc?/] },
};
