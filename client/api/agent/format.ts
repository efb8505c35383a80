// The wording that views of a chat need.

export type { FileDiff, FileStat, RequestUndo } from '../../../domain/agent/conversation/entries.ts';
export { describeHowToUndo } from '../../../domain/agent/conversation/events.ts';
export { failureExcerpt } from '../../../domain/verification/checks/excerpt.ts';
