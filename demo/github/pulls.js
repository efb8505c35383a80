import { found, Refusal } from './server.js';

const invalid = (error) =>
  new Refusal(422, 'Validation Failed', [{ resource: 'PullRequest', code: 'custom', ...error }]);
const METHOD_NAMES = { merge: 'Merge commits', squash: 'Squash merges', rebase: 'Rebase merges' };

/** A pull request is an issue that also has `head`, `base`, `sha`, `draft`, `mergedAt` and `mergeCommit`. */
export class Pulls {
  /** Whether two commits merge cleanly. */
  #trials = new Map();

  constructor(github) {
    this.github = github;
  }

  get all() {
    return this.github.issues.all.filter(({ head }) => head);
  }

  get open() {
    return this.all.filter(({ state }) => state === 'open');
  }

  get(number) {
    return found(this.all.find((pull) => pull.number === Number(number)));
  }

  /** `head` is a branch, or `owner:branch`. */
  add({ head: label, base = this.github.defaultBranch, title = label, draft = false, body, by, labels }) {
    const { github } = this;
    github.sync();
    const [head, owner] = label.split(':').reverse();
    const from = [github.name, ...github.forks.keys()].find((name) => !owner || name.startsWith(`${owner}/`));
    const sha = from && this.#tipOf({ from, head });
    if (!sha) throw invalid({ field: 'head', code: 'invalid' });
    if (!github.branches.has(base)) throw invalid({ field: 'base', code: 'invalid' });
    if (this.open.some((pull) => pull.from === from && pull.head === head && pull.base === base))
      throw invalid({ message: `A pull request already exists for ${from.split('/')[0]}:${head}.` });
    if (draft && !github.rules.drafts)
      throw invalid({ message: 'Draft pull requests are not supported in this repository.' });
    this.#fetch({ from, head, number: github.issues.all.length + 1 });
    if (github.repository.contains(github.branches.get(base), sha))
      throw invalid({ message: `No commits between ${base} and ${head}` });
    const fields = { from, head, base, sha, draft, mergedAt: null, mergeCommit: null };
    return github.issues.add({ title, body, by, labels, ...fields, baseSha: github.branches.get(base) });
  }

  #tipOf({ from, head }) {
    return (this.github.forks.get(from)?.branches() ?? this.github.branches).get(head);
  }

  #fetch({ from, head, number }) {
    const { repository, forks } = this.github;
    repository.git([
      'fetch',
      '--quiet',
      (forks.get(from) ?? repository).path,
      `+refs/heads/${head}:refs/pull/${number}/head`,
    ]);
  }

  /** Follows each open pull request's branches. One whose head reaches its base by a push counts as merged. */
  sync() {
    const { repository, branches, issues } = this.github;
    for (const pull of this.open) {
      const [sha, baseSha] = [this.#tipOf(pull), branches.get(pull.base)];
      if (!sha || !baseSha) issues.close(pull.number);
      else if (sha !== pull.sha || baseSha !== pull.seenBase) {
        if (sha !== pull.sha) this.#fetch(pull);
        Object.assign(pull, { sha, seenBase: baseSha });
        if (repository.contains(baseSha, sha)) this.#markMerged(pull, baseSha);
      }
    }
  }

  #markMerged(pull, mergeCommit) {
    const { issues, defaultBranch } = this.github;
    Object.assign(pull, { mergeCommit, mergedAt: Date.now() });
    issues.close(pull.number, { reason: null });
    if (pull.base === defaultBranch) issues.closeThoseNamedIn(pull.body);
  }

  /** The rule that forbids the merge, if any does. */
  #brokenRule(pull) {
    const { comments, rules, ci } = this.github;
    const reviews = comments
      .on(pull.number, 'review')
      .filter(
        ({ by, state }) => by !== pull.by && this.github.canWrite(by) && !/COMMENTED|PENDING/.test(state),
      );
    const verdicts = [...new Map(reviews.map(({ by, state }) => [by, state])).values()];
    const approvals = verdicts.filter((state) => state === 'APPROVED').length;
    if (rules.approvals > 0 && (approvals < rules.approvals || verdicts.includes('CHANGES_REQUESTED')))
      return `At least ${rules.approvals} approving review is required by reviewers with write access.`;
    return rules.passingCi && ci.resultOn(pull.sha) !== 'success'
      ? 'Required status checks have not passed.'
      : null;
  }

  /** GitHub's `mergeable_state`. As on GitHub, the first question after a change gets `unknown`. */
  mergeableState(pull) {
    const { repository, branches, ci } = this.github;
    if (pull.state !== 'open') return 'unknown';
    const commits = [branches.get(pull.base), pull.sha];
    const merges = this.#trials.get(String(commits));
    if (merges === false) return 'dirty';
    if (merges && this.#brokenRule(pull)) return 'blocked';
    if (merges) return ['success', null].includes(ci.resultOn(pull.sha)) ? 'clean' : 'unstable';
    try {
      repository.merge(...commits);
      this.#trials.set(String(commits), true);
    } catch {
      this.#trials.set(String(commits), false);
    }
    return 'unknown';
  }

  /** Returns the base's new tip. */
  merge(number, { method = this.github.rules.methods[0], sha } = {}) {
    const { github } = this;
    github.sync();
    const pull = this.get(number);
    this.mergeableState(pull);
    if (['unknown', 'dirty'].includes(this.mergeableState(pull)))
      throw new Refusal(405, 'Pull Request is not mergeable');
    if (sha && sha !== pull.sha)
      throw new Refusal(409, 'Head branch was modified. Review and try the merge again.');
    if (!github.rules.methods.includes(method))
      throw new Refusal(405, `${METHOD_NAMES[method]} are not allowed on this repository.`);
    const refusal = pull.draft ? 'Pull Request is still a draft' : this.#brokenRule(pull);
    if (refusal) throw new Refusal(405, refusal);
    const base = github.branches.get(pull.base);
    const message =
      method === 'squash'
        ? `${pull.title} (#${pull.number})\n\n${github.repository.messages(base, pull.sha)}`
        : `Merge pull request #${pull.number} from ${pull.head}\n\n${pull.title}`;
    this.#markMerged(pull, github.repository.merge(base, pull.sha, { method, message, branch: pull.base }));
    github.sync();
    return pull.mergeCommit;
  }
}
