export { agent } from './agent.ts';
export { loop } from './loop.ts';
export { pipeline } from './pipeline/index.ts';
export { remediation } from './remediation.ts';
export { submission } from './submission.ts';
export { task } from './task.ts';
