import type { Toolchain } from './toolchain.ts';

export const php: Toolchain = {
  manifests: [],
  sandbox: () => ({ xdgCaches: ['COMPOSER_CACHE_DIR'] }),
  guard: { tests: [/(?:Test[A-Z][^/]*|[^/]*(?:Tests?|IT))\.php/] },
};
