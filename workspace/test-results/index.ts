export { leaveOutTestFiles, prepareReporters } from './prepare.ts';
export { readTestResults } from './read.ts';
