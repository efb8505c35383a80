// Defines the globals that the bundled CommonJS libraries expect.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

globalThis.require = createRequire(import.meta.url);
export const __dirname = fileURLToPath(new URL('.', import.meta.url));
