import { temporalBinary } from './sandbox.js';

export default function setup() {
  process.env.RALPH_TEMPORAL_BIN = temporalBinary();
}
