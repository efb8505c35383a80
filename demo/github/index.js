// A stand-in for GitHub on loopback, for `ralph demo` and the tests. Its repository is a real bare repository, its
// merges are real merges, and its CI really runs commands.
import { Ci } from './ci.js';
import { ciRoutes } from './ci-routes.js';
import { Comments, commentRoutes } from './comments.js';
import { BareRepository } from './git.js';
import { graphqlRoutes } from './graphql.js';
import { Issues, issueRoutes } from './issues.js';
import { pullRoutes } from './pull-routes.js';
import { Pulls } from './pulls.js';
import { repositoryRoutes } from './repository.js';
import { Server } from './server.js';

export const TOKEN = 'made-up-token-1';
const SYNC_MS = 500;

class GitHub {
  /** Each user's permission. Anyone else may only read. A login that ends in `[bot]` is a bot. */
  users = { me: 'admin', maintainer: 'write' };
  /** The token's account. Null makes it the token of a CI job. */
  viewer = 'me';
  defaultBranch = 'main';
  rules = {
    approvals: 0,
    passingCi: false,
    methods: ['merge', 'squash', 'rebase'],
    drafts: true,
    reruns: true,
  };
  /** The tip of each branch, as of the last `sync`. */
  branches = new Map();
  forks = new Map();
  #lastId = 1000;
  #timer;

  constructor({ repository, ci, env = process.env }) {
    this.repository = new BareRepository(repository, env);
    this.name = this.repository.name;
    this.issues = new Issues(this);
    this.comments = new Comments(this);
    this.pulls = new Pulls(this);
    this.ci = new Ci(this, ci, env);
    const routes = [repositoryRoutes, issueRoutes, commentRoutes, pullRoutes, ciRoutes, graphqlRoutes];
    this.server = new Server(TOKEN, Object.assign({}, ...routes.map((of) => of(this))), this);
  }

  async start() {
    await this.server.listen();
    this.sync();
    // A push reaches the bare repository without a request, and CI must start all the same.
    if (this.ci.isSetUp) this.#timer = setInterval(() => this.sync(), SYNC_MS).unref();
    return this;
  }

  /** The variables that point ralph at this server. */
  get env() {
    return { GITHUB_API_URL: this.server.url, GITHUB_TOKEN: TOKEN };
  }

  nextId() {
    return ++this.#lastId;
  }

  canWrite(login) {
    return ['admin', 'write'].includes(this.users[login]);
  }

  /** Makes a bare repository, at a path that ends in owner/name, a fork of this one. */
  addFork(path) {
    const fork = new BareRepository(path, this.repository.env);
    this.forks.set(fork.name, fork);
  }

  /** Takes in what has been pushed since the last call. */
  sync() {
    const before = this.branches.get(this.defaultBranch);
    this.branches = this.repository.branches();
    const tip = this.branches.get(this.defaultBranch);
    if (before && tip && tip !== before) this.issues.closeThoseNamedIn(this.repository.messages(before, tip));
    this.pulls.sync();
    for (const [branch, commit] of this.branches) this.ci.noticePush(branch, commit);
    for (const { head, sha } of this.pulls.open) this.ci.noticePush(head, sha);
  }

  /** Pushes a commit as a person would. `files` maps paths to contents, or to null to delete. Returns the commit. */
  push(branch, files, message = 'A change by a person') {
    this.sync();
    const parent = this.branches.get(branch) ?? this.branches.get(this.defaultBranch);
    const commit = this.repository.commit(parent, files, message, branch);
    this.sync();
    return commit;
  }

  close = async () => {
    clearInterval(this.#timer);
    await Promise.all([this.server.close(), this.ci.stop()]);
  };
}

/**
 * `repository` is the path of a bare repository, and ends in owner/name. `ci` is a shell command, or maps the names
 * of jobs to commands. `env` is the environment of git and of those commands.
 */
export function startGitHub(options) {
  return new GitHub(options).start();
}
