export { agent } from './agent/index.ts';
export { attempt } from './attempt/index.ts';
export { loop } from './loop/index.ts';
export { pipeline } from './pipeline/index.ts';
export { remediation } from './remediation/index.ts';
export { submission } from './submission/index.ts';
export { verification } from './verification/index.ts';
