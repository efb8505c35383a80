/**
 * A palette command that runs a single ralph command. The extension's manifest is generated from these
 * entries too.
 */
export interface CommandEntry {
  title: string;
  icon?: string;
  /** The arguments for ralph. The task and text that the user is asked for are appended after `--`. */
  args: string[];
  /** If set, the command takes a task that has one of these statuses. */
  task?: string[];
  /**
   * Prompts for the user. The answer to `text` is the last argument. The answer to `option` is a flag's
   * value, and may be empty.
   */
  text?: string;
  option?: [flag: string, prompt: string, ifEmpty?: string];
  /** Which of the extension's settings to pass: all the run settings, or only the provider and model. */
  settings?: 'run' | 'agent';
  confirm?: string;
  /** Where the command's output is shown. The default is a notification. */
  shown?: 'document' | 'terminal';
}

const ANY = ['todo', 'running', 'done', 'skipped', 'blocked', 'dead_letter'];
const OPEN = ['todo', 'running', 'blocked', 'dead_letter'];
const STUCK = ['blocked', 'dead_letter'];
const SECRET = 'The name of the secret, as in api_key = "keyring:NAME"';

export const CATALOG: Record<string, CommandEntry> = {
  init: { title: 'Initialise the Project', args: ['init'] },
  doctor: { title: 'Check This Machine and Project', args: ['doctor'], shown: 'document' },
  status: { title: 'Show Status', args: ['status'], shown: 'document' },
  addTask: { title: 'Add a Task', icon: 'add', args: ['task', 'add'], text: 'What the task should achieve' },
  seedTasks: {
    title: 'Seed Tasks for a Feature',
    args: ['task', 'seed'],
    text: 'The feature',
    settings: 'agent',
  },
  regenerate: {
    title: 'Regenerate the PRD',
    args: ['spec', '--regenerate'],
    settings: 'agent',
    shown: 'terminal',
  },
  runIteration: { title: 'Run One Iteration', args: ['run', '--detach', '--iterations=1'], settings: 'run' },
  runLoop: { title: 'Run the Loop', icon: 'play', args: ['run', '--detach'], settings: 'run' },
  runParallel: {
    title: 'Run the Loop in Parallel',
    args: ['run', '--detach'],
    option: ['--parallel', 'The number of agents (leave empty for 2)', '2'],
    settings: 'run',
  },
  runInChat: {
    title: "Run the Loop in This Editor's Chat",
    args: ['run', '--detach', '--provider=ide', '--parallel=1'],
    settings: 'run',
  },
  runPipeline: {
    title: 'Run a Pipeline',
    args: ['pipeline', 'start', '--detach'],
    text: 'A sentence, the path of a PRD, or a GitHub issue',
    settings: 'agent',
  },
  review: { title: 'Review the Branch', args: ['review'], settings: 'agent', shown: 'terminal' },
  watchdog: { title: 'Run the Watchdog', args: ['watchdog'] },
  scm: {
    title: 'Push and Open a Pull Request',
    args: ['scm'],
    confirm: 'Push the branch, and open or update its pull request?',
    shown: 'terminal',
  },
  pause: { title: 'Pause', icon: 'debug-pause', args: ['pause'] },
  resume: { title: 'Resume', icon: 'debug-continue', args: ['resume'] },
  stop: { title: 'Stop', icon: 'debug-stop', args: ['stop'] },
  stopNow: { title: 'Emergency Stop', args: ['stop', '--now'] },
  diagnose: { title: 'Show the Diagnosis of a Task', args: ['diagnose'], task: OPEN, shown: 'document' },
  recover: { title: 'Recover a Task', args: ['task', 'recover'], task: STUCK },
  requeue: {
    title: 'Requeue a Task',
    icon: 'debug-restart',
    args: ['requeue'],
    task: [...STUCK, 'skipped'],
    option: ['--hint', 'A hint for the agent (optional)'],
  },
  skip: { title: 'Skip a Task', args: ['task', 'skip'], task: OPEN },
  release: { title: 'Release a Task from Its Agent', args: ['task', 'release'], task: ['running', 'todo'] },
  approve: { title: 'Approve, or Apply a Proposal', args: ['approve'] },
  approveTask: { title: "Approve a Task's Work or Proposal", args: ['approve'], task: OPEN },
  taskDone: {
    title: 'Check and Record a Task as Done',
    args: ['task', 'done'],
    task: OPEN,
    shown: 'document',
  },
  openSummary: { title: 'Open the Latest Summary', args: ['report', '-'], shown: 'document' },
  openPrompt: { title: 'Open the Latest Prompt', args: ['evidence', 'show', '--prompt'], shown: 'document' },
  openTranscript: {
    title: 'Open the Latest Transcript',
    args: ['evidence', 'show', '--transcript'],
    shown: 'document',
  },
  openEvidence: { title: 'Open the Latest Evidence', args: ['evidence', 'show'], shown: 'document' },
  openTaskEvidence: {
    title: "Open a Task's Evidence",
    args: ['evidence', 'show'],
    task: ANY,
    shown: 'document',
  },
  clean: { title: 'Clean Up', args: ['clean'], confirm: "Delete the worktrees and earlier runs' logs?" },
  reset: {
    title: 'Reset',
    args: ['reset'],
    confirm: 'Forget every run and attempt, and which tasks are set aside? The plan and all work are kept.',
  },
  clearSecret: { title: 'Clear a Secret', args: ['secret', 'clear'], text: SECRET },
};

/** The palette commands that have their own handlers in extension.ts. */
export const CUSTOM_COMMANDS = {
  openDashboard: { title: 'Open the Dashboard', icon: 'dashboard' },
  showOutput: { title: 'Show Output' },
  setSecret: { title: 'Store a Secret', text: SECRET },
  copyPrompt: { title: 'Copy the Next Prompt' },
  sendPrompt: { title: 'Send the Next Prompt to the Chat' },
  editSetting: { title: 'Change a Setting' },
};

export const SETTINGS = {
  plan: 'The plan file. If empty, ralph looks for one.',
  provider: "The agent, such as claude, or ide for this editor's chat. If empty, .ralph.toml decides.",
  model: "The model. If empty, the provider's default is used.",
  iterations: 'The maximum number of attempts in a run. If empty, the whole plan runs.',
};
