// What the CommonJS libraries in the bundle expect to find.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

globalThis.require = createRequire(import.meta.url);
export const __dirname = fileURLToPath(new URL('.', import.meta.url));
