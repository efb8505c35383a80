// What ralph needs from a service that hosts issues and pull requests. Only workspace/github/ knows that it is GitHub.

export interface Author {
  login: string;
  isBot: boolean;
}

export interface Comment {
  /** Unique among the comments of all kinds on one issue or pull request, such as `review-12`. */
  key: string;
  /** `conversation`: on the issue or pull request. `line`: on a line of the diff. `review`: a review's summary. */
  kind: 'conversation' | 'line' | 'review';
  id: number;
  /** Null for an account that has been deleted. */
  author: Author | null;
  /** The raw text, including any that the page hides. */
  body: string;
  createdAt: number;
  url: string;
  /** For a comment on a line. `thread` is the id of its thread's first comment. */
  place?: { path: string; line: number | null; diff: string; thread: number };
  /** For a review. Reviews that are not yet submitted are left out. */
  verdict?: 'approved' | 'changes_requested' | 'commented' | 'dismissed';
}

export interface PullRequest {
  number: number;
  url: string;
  title: string;
  author: Author | null;
  state: 'open' | 'closed' | 'merged';
  draft: boolean;
  /** `repository` is owner/name, or null if the fork has been deleted. */
  head: { branch: string; commit: string; repository: string | null };
  baseBranch: string;
  /**
   * `ready`: the repository's rules allow the merge. `blocked`: they do not, for example without an approval.
   * `unknown`: the service is still working that out.
   */
  mergeability: 'ready' | 'blocked' | 'conflicts' | 'unknown';
  /** Set once the pull request is merged. */
  mergeCommit: string | null;
}

/** A check run, a commit status, or a workflow run that has no check run of its own. */
export interface CiCheck {
  /** The same for this check on any commit, and different from that of any other check. */
  name: string;
  /** `neutral` covers skipped checks. `needs_person` is a run that waits for approval. A cancelled check has failed. */
  result: 'pending' | 'passed' | 'neutral' | 'failed' | 'needs_person';
  /** The check counts as failed only because it was cancelled. */
  cancelled?: boolean;
  /** Changes when the check is run again. */
  attemptId: string;
  /**
   * The argument for `Forge.rerun`. Null if the service cannot run the check again. Checks may share an id.
   */
  rerunId: string | null;
  /** The check has been run more than once on this commit. */
  wasRerun: boolean;
  url: string | null;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  /** The raw text, including any that the page hides. */
  body: string;
  author: Author | null;
  /** `dropped`: closed as not planned or as a duplicate, or a pull request that was closed without a merge. */
  state: 'open' | 'completed' | 'dropped';
  isPullRequest: boolean;
  labels: string[];
  createdAt: number;
  updatedAt: number;
}

export interface PullRequestFields {
  /** The branch, in the repository that ralph pushes to. */
  head: string;
  base: string;
  title: string;
  body: string;
  draft: boolean;
}

/**
 * One repository. Every method throws `ForgeError` when a request fails. Reading unchanged data again does
 * not count against the rate limit.
 */
export interface Forge {
  /** The token's own account. Null for a token that belongs to no user, such as that of a CI job. */
  viewer(): Promise<string | null>;
  canWrite(login: string): Promise<boolean>;
  defaultBranch(): Promise<string>;
  /** Null if the branch does not exist. */
  branchTip(branch: string): Promise<string | null>;

  pullRequest(number: number): Promise<PullRequest>;
  /** The pull requests, open or not, of a branch in the repository that ralph pushes to. Newest first. */
  pullRequestsOf(branch: string): Promise<Omit<PullRequest, 'mergeability'>[]>;
  /** Opens the branch's pull request, or updates the one that is open. Safe to repeat. */
  publish(wanted: PullRequestFields): Promise<{ number: number; url: string; note?: string }>;
  /** Merges only if the pull request's head is still `commit`. `refused` is the service's reason. */
  merge(number: number, commit: string): Promise<{ mergeCommit: string } | { refused: string }>;

  /** The latest attempt of everything that reports on the commit. */
  checks(commit: string): Promise<CiCheck[]>;
  /** Returns false if the service refuses, or the token lacks the permission. */
  rerun(rerunId: string): Promise<boolean>;
  /** A failed check's log, or else its summary. Empty if it has neither. */
  log(commit: string, check: CiCheck): Promise<string>;

  /** Oldest first. For a pull request, these are of all three kinds. */
  comments(number: number, of: 'issue' | 'pull_request'): Promise<Comment[]>;
  /** With `thread`, replies in that thread on the diff. */
  addComment(number: number, body: string, thread?: number): Promise<void>;
  /** Edits a comment of the kind `conversation`. */
  editComment(id: number, body: string): Promise<void>;

  /** Null if it has been deleted, or moved to another repository. */
  issue(number: number): Promise<Issue | null>;
  /** The open issues that have the label, without pull requests. */
  issuesLabelled(label: string): Promise<Issue[]>;
  /** Who last added the label, and when. Null if that is not on record. */
  labelling(number: number, label: string): Promise<{ by: Author | null; at: number } | null>;
  /** The issue's title and body as they read at an earlier time. Null if that cannot be established. */
  issueTextAt(issue: Issue, time: number): Promise<Pick<Issue, 'title' | 'body'> | null>;
  /** The issues that the service records as blocking this one, and its sub-issues. `number` is null for one in another repository. */
  blockers(number: number): Promise<{ number: number | null; url: string; state: Issue['state'] }[]>;
  setIssueState(number: number, state: 'open' | 'completed'): Promise<void>;
}

export class ForgeError extends Error {
  override readonly name = 'ForgeError';

  constructor(
    message: string,
    /** `unavailable`: the network or the service is down. `refused`: the token is not accepted, or lacks a permission. */
    readonly kind: 'rate_limit' | 'unavailable' | 'refused' | 'not_found' | 'invalid',
    /** For a rate limit: how long the service says to wait. */
    readonly waitMs?: number,
  ) {
    super(message);
  }
}
