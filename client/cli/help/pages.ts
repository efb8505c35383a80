/** The pages in docs/, by what the reader wants to do. `ralph help topics` and the README both list them so. */
export const PAGES: Record<string, Record<string, string>> = {
  'Get started': {
    tutorial: 'A first run in ten minutes, with no API key',
    concepts: 'How ralph works, and the terms that it uses',
    install: 'Ways to install, licences and `npm audit`',
    migrating: 'From Ralphdex, Ralphie, Antigravity or ralph-coder',
  },
  'Write and run a plan': {
    plans: 'Formats, checks for tasks, and their order',
    'plan-formats': 'spec-kit, Kiro, GSD, Task Master, beads and Backlog.md',
    running: 'Starting, watching and stopping a run',
    unattended: 'Usage limits, budgets, notifications, reboots and cleanup',
    parallel: 'Several agents at once, and the merge queue',
    candidates: 'Building a task several times, and landing the best',
  },
  'Read and correct the result': {
    gates: 'What done means: proof, review and the test guard',
    failures: 'Tasks that are set aside, and their diagnosis',
    'after-a-run': 'Redoing a task, or finishing it yourself',
    dashboard: '`ralph ui` and `ralph report`',
    costs: 'What each task cost, and `ralph stats`',
    evidence: 'Verifying what landed, and reverting it',
  },
  'Work with GitHub': {
    pipeline: 'From an objective to a pull request',
    following: 'Repairing CI, answering comments and merging',
    backlog: 'From labelled issues to merged pull requests',
    github: 'Tokens, forks, Enterprise, and whose comments count',
  },
  'Fit ralph to your project': {
    checks: 'Which checks run, flaky tests and test runners',
    toolchains: 'The set-up and checks detected for each language',
    worktrees: 'Where agents work, and giving them files such as `.env`',
    git: 'Commits, hooks, branches, LFS and submodules',
    sandbox: 'What agents and checks can read and write',
    secrets: 'What ralph masks or refuses to commit',
  },
  'Choose and instruct agents': {
    providers: 'Agent CLIs, keys, and a command of your own',
    memory: 'Prompts, learnings, and models for different tasks',
    agent: 'The built-in agent, which needs only an API key',
    editors: 'VS Code, chat agents, MCP and shell completion',
  },
  'Run it for a team': {
    teams: 'Shared workers, `--remote` and schedules',
    operations: 'Docker Compose, lost hosts, metrics and sizing',
  },
  'Look something up': {
    cli: 'Every command, exit status and JSON event',
    settings: 'Every setting and environment variable',
    api: 'Calling ralph from TypeScript or JavaScript',
    engine: 'The Temporal server, crashes, security and proxies',
    architecture: 'How ralph is built and tested',
    benchmarks: 'Measured speed, and how it was measured',
  },
};
