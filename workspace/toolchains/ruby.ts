import type { Toolchain } from './toolchain.ts';

export const ruby: Toolchain = {
  manifests: [],
  sandbox: () => ({ stores: { bundle: ['.bundle/cache'] } }),
  guard: { tests: [/[^/]*_(?:test|spec)\.rb/] },
};
