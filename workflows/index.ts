export { loop } from './loop.ts';
export { task } from './task.ts';
