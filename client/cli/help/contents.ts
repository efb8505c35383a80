// What the help says beyond each command's own description. Commands are named as they are typed after `ralph`.

/** The commands that `ralph --help` explains, in the order in which a new user needs them. */
export const FEATURED: Record<string, Record<string, string>> = {
  'Start here': {
    init: 'create the settings, and a starter plan if you have none',
    doctor: 'try your set-up, checks and commit hooks',
    validate: 'show what will run, and in what order',
    run: 'have agents work through the plan, one verified commit for each task',
    status: 'show the run and its tasks',
  },
  'After a run': {
    report: 'write a summary of the run',
    'dead-letter': 'show the tasks that were set aside, and why',
    requeue: 'have an agent try such a task again',
    'task open': 'get a folder with its work, to finish it yourself',
    redo: 'build a landed task again, with your feedback',
  },
};

/** The other commands, which `ralph --help` only names. */
export const GROUPS: Record<string, string[]> = {
  'Watch and steer': ['attach', 'ui', 'logs', 'pause', 'resume', 'stop', 'steer', 'approve', 'reject'],
  Plans: ['task', 'spec', 'spec-list', 'archive'],
  'Pull requests': ['pipeline', 'backlog', 'review', 'scm'],
  Results: ['stats', 'diagnose', 'evidence', 'checkpoint', 'learnings'],
  'Chats and editors': ['agent', 'sessions', 'prompt', 'mcp'],
  Teams: ['worker', 'runs', 'schedule'],
  'Set-up': ['demo', 'trust', 'secret', 'completion', 'service', 'help'],
  Maintenance: ['engine', 'watchdog', 'clean', 'reset'],
};

export type Example = readonly [command: string, effect: string];

/** The examples of `ralph` itself are under the empty name. */
export const EXAMPLES: Record<string, Example[]> = {
  '': [
    ['demo', 'see a whole run; needs no key'],
    ['help tutorial', 'make a first run yourself'],
    ['run PLAN.md --all', 'work through a checklist'],
    ['pipeline start "Add a CSV export"', 'go from a sentence to a pull request'],
  ],
  init: [['init --workspace ../shop', 'set up another folder']],
  doctor: [['doctor --json', 'get the findings in a script']],
  validate: [
    ['validate', 'check the plan that ralph finds'],
    ['validate docs/PLAN.md', 'check this one'],
  ],
  run: [
    ['run', 'make one attempt at the next task'],
    ['run PLAN.md --all', 'work through the whole plan'],
    ['run --all --parallel 4', 'use four agents at once'],
    ['run --all --max-cost 20 --detach', 'run overnight, for at most $20'],
    ['run --provider codex --dry-run', 'only show what would run'],
  ],
  status: [
    ['status --verbose', 'also show what proved each task'],
    ['status --remote', "show the team's latest run"],
  ],
  logs: [
    ['logs T3', 'show every attempt at one task'],
    ['logs -f --tail 20', 'follow the run'],
  ],
  report: [
    ['report -', 'print the report'],
    ['report night.html', 'write a page to share'],
  ],
  'dead-letter': [['dead-letter show T3', 'see the cause, and what to type next']],
  requeue: [
    ['requeue T3 --hint "Use the v2 API"', 'try again, with advice'],
    ['requeue --all', 'try all again, after fixing a common cause'],
  ],
  redo: [['redo T3 --hint "Keep the old flag"', 'land a new commit for a done task']],
  reject: [['reject --hint "Leave out the admin page"', 'have the planner revise its draft']],
  resume: [['resume --max-cost 40', 'continue with a higher budget']],
  steer: [['steer "Add no dependencies"', 'tell every later agent']],
  task: [
    ['task list', 'see what each task waits for'],
    ['task add "Export as CSV"', 'add a task, even during a run'],
  ],
  'task add': [['task add "Export as CSV" --verify "npm test -- csv"', 'with its own check']],
  'task open': [['task open T3', 'then edit the folder, and run `ralph task done T3`']],
  spec: [['spec "A CSV export"', 'write a plan, and run nothing']],
  pipeline: [['pipeline start "Add a CSV export"', 'plan, wait for approval, then build']],
  'pipeline start': [
    ['pipeline start "Add a CSV export"', 'plan, wait for approval, then build'],
    ['pipeline start --issue 12 --autonomous', 'do an issue without waiting'],
    ['pipeline start --plan PLAN.md', 'build, review and publish your plan'],
  ],
  'pipeline follow': [
    ['pipeline follow', "look after the current branch's pull request"],
    ['pipeline follow 12 --merge --detach', 'and merge it when it is ready'],
  ],
  backlog: [['backlog start --label ralph', 'turn each issue with that label into a pull request']],
  'backlog start': [
    ['backlog start --label ralph --dry-run', 'see which issues would be taken'],
    [
      'backlog start --label ralph --merge --max-cost 5 --max-daily-cost 40',
      'with a budget for each issue and each day',
    ],
  ],
  agent: [
    ['agent', 'start a chat'],
    ['agent "Fix the flaky test"', 'do one thing, and exit'],
  ],
  help: [
    ['help task add', 'a command'],
    ['help plans', 'a page of the manual'],
  ],
};
