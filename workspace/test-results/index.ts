export { leaveOutTestFiles, prepareReporters } from './prepare.ts';
export { type FinishedCheck, readTestResults } from './read.ts';
