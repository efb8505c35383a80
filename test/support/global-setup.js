import { findSandbox } from '../../workspace/sandbox/tools.ts';
import { temporalBinary } from './sandbox.js';

export default async function setup() {
  const found = await findSandbox();
  if ('unavailable' in found) {
    if (process.env.CI)
      throw new Error(`In CI the tests must run with the sandbox on, but ${found.unavailable}.`);
    console.warn(`The tests run without the sandbox, because ${found.unavailable}.`);
  }
  process.env.RALPH_TEMPORAL_BIN = temporalBinary();
}
