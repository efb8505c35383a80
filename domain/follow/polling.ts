// What the `pullRequest` and `backlog` workflows have in common with their activities and clients.
import type { BacklogInput } from '../backlog/state.ts';
import { type FollowInput, isFollowed } from './state.ts';

export type PollingInput = FollowInput | BacklogInput;

/** A pull request's number, or the backlog. */
export type Subject = number | 'backlog';

export const subjectOf = ({ state }: PollingInput): Subject => ('number' in state ? state.number : 'backlog');

export const isOpen = ({ state }: PollingInput): boolean =>
  'number' in state ? isFollowed(state) : !state.stopped;

/** The failure type of a poll that found nothing new. Temporal retries it, which adds nothing to the history. */
export const UNCHANGED = 'Unchanged';

/** The failure type of a poll or step that could not be done now. Its first detail is how long to wait, if known. */
export const TROUBLE = 'Trouble';

/** The user gets a notice once this many polls in a row have failed. */
export const TROUBLE_NOTICE_POLLS = 5;

export const POLLING_MESSAGES = { restart: 'restart', stop: 'stop', input: 'input' } as const;
