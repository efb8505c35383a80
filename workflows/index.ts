export { loop } from './loop.ts';
export { remediation } from './remediation.ts';
export { task } from './task.ts';
