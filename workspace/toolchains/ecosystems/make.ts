import type { Toolchain } from '../toolchain.ts';

export const make: Toolchain = {
  manifests: ['Makefile'],
  runsOtherTools: true,
  test({ makeRules }) {
    const target = ['test', 'check'].find((name) => makeRules.has(name));
    return target ? `make ${target}` : null;
  },
  build: ({ has }) => (has('Makefile') ? 'make' : null),
  guard: { config: [/(?:GNUm|[Mm])akefile|[^/]+\.mk|[Jj]ustfile|Taskfile\.ya?ml/] },
};
