// Every command of the extension. The manifest is generated from these entries.
import type { Status, TaskStatus, TaskView } from '../../client/api/types.ts';

export interface PaletteEntry {
  title: string;
  icon?: string;
  /** If set, the command takes a task for which this is true, and is in that task's context menu. */
  task?(task: TaskView, status: Status): boolean;
}

/** A command that runs a single ralph command. */
export interface CommandEntry extends PaletteEntry {
  /** The arguments for ralph. The task and text that the user is asked for are appended after `--`. */
  args: string[];
  /** The prompt for the last argument. */
  text?: string;
  /** The prompt for a flag's value. Unless it is `required`, the answer may be empty. */
  option?: { flag: string; prompt: string; required?: true };
  /** Which settings to pass: the provider and model, all that affect building tasks, or only `noReview`. */
  settings?: 'agent' | 'build' | 'review';
  /** The command acts on the plan that `--plan` names, always on the last run's plan, or on the backlog that is shown. */
  subject?: 'plan' | 'run' | 'backlog';
  /** The command reads the plan or the checkout, so the open files are saved first. */
  saves?: true;
  confirm?: string;
  /**
   * Where the output is shown. The default is a notification. A `report` is a document whose advice is reworded
   * for the editor.
   */
  shown?: 'report' | 'document' | 'terminal';
  /** What to say on success, instead of the output. */
  success?: string;
}

const hasStatus =
  (...statuses: TaskStatus[]) =>
  ({ status }: TaskView): boolean =>
    statuses.includes(status);
const isOpen = hasStatus('todo', 'running', 'blocked', 'dead_letter');
const isSetAside = ({ id }: TaskView, { deadLetters }: Status): boolean =>
  deadLetters.some(({ taskId }) => taskId === id);
const wasAttempted = ({ status, attempts, commit, ledger = [] }: TaskView): boolean =>
  status === 'running' || attempts > 0 || !!commit || ledger.length > 0;

export const SECRET = 'The name of the secret, as in api_key = "keyring:NAME"';
export const IN_BACKGROUND = 'It goes on even if you close the editor.';

const catalog = <Name extends string>(table: Record<Name, CommandEntry>): typeof table => table;
const palette = <Name extends string>(table: Record<Name, PaletteEntry>): typeof table => table;

export const CATALOG = catalog({
  init: {
    title: 'Initialise the Project',
    args: ['init'],
    success: 'The project is set up. "Show Output" lists its files and checks.',
  },
  doctor: { title: 'Check This Machine and Project', args: ['doctor'], saves: true, shown: 'report' },
  status: { title: 'Show Status', args: ['status'], shown: 'report' },
  stats: { title: 'Show Stats', args: ['stats'], shown: 'report' },
  addTask: {
    title: 'Add a Task',
    icon: 'add',
    args: ['task', 'add'],
    text: 'What the task should achieve',
    subject: 'plan',
    saves: true,
  },
  seedTasks: {
    title: 'Seed Tasks for a Feature',
    args: ['task', 'seed'],
    text: 'The feature',
    settings: 'agent',
    subject: 'plan',
    saves: true,
    success: "The feature's tasks have been added to the plan.",
  },
  regenerate: {
    title: 'Regenerate the PRD',
    args: ['spec', '--regenerate'],
    settings: 'agent',
    subject: 'plan',
    saves: true,
    shown: 'terminal',
  },
  runPipeline: {
    title: 'Run a Pipeline',
    args: ['pipeline', 'start', '--detach'],
    text: 'A sentence, the path of a PRD, or a GitHub issue',
    settings: 'build',
    saves: true,
    success: `The pipeline is running. ${IN_BACKGROUND}`,
  },
  reject: {
    title: 'Reject the Draft',
    args: ['reject'],
    option: { flag: '--hint', prompt: 'What the planner should change', required: true },
    saves: true,
    success: 'The planner has revised the draft. It waits for your approval.',
  },
  review: { title: 'Review the Branch', args: ['review'], settings: 'agent', shown: 'terminal' },
  watchdog: { title: 'Run the Watchdog', args: ['watchdog'] },
  scm: {
    title: 'Push and Open a Pull Request',
    args: ['scm'],
    confirm: 'Push the branch, and open or update its pull request?',
    shown: 'terminal',
  },
  follow: {
    title: 'Follow a Pull Request',
    args: ['pipeline', 'follow', '--detach'],
    text: "The pull request's number or URL. ralph will push repairs for CI and answer its comments.",
    settings: 'build',
    success: `ralph follows the pull request. ${IN_BACKGROUND}`,
  },
  unfollow: {
    title: 'Stop Following a Pull Request',
    icon: 'debug-stop',
    args: ['pipeline', 'follow', '--stop'],
    text: "The pull request's number or URL",
  },
  startBacklog: {
    title: 'Start a Backlog',
    args: ['backlog', 'start'],
    option: {
      flag: '--label',
      prompt:
        'The label of the issues to turn into pull requests. Leave it empty to continue the last backlog.',
    },
    settings: 'build',
    success: `The backlog is running. ${IN_BACKGROUND}`,
  },
  stopBacklog: {
    title: 'Stop the Backlog',
    icon: 'debug-stop',
    args: ['backlog', 'stop'],
    subject: 'backlog',
  },
  pause: { title: 'Pause', args: ['pause'] },
  resume: { title: 'Resume', args: ['resume'], settings: 'review', subject: 'run', saves: true },
  stop: { title: 'Stop', args: ['stop'] },
  stopNow: { title: 'Emergency Stop', args: ['stop', '--now'] },
  requeue: {
    title: 'Requeue a Task',
    icon: 'debug-restart',
    args: ['requeue'],
    task: hasStatus('blocked', 'dead_letter', 'skipped'),
    option: { flag: '--hint', prompt: 'A hint for the agent (optional)' },
    subject: 'run',
    saves: true,
  },
  requeueAll: { title: 'Requeue All Tasks', args: ['requeue', '--all'], subject: 'run', saves: true },
  recover: {
    title: "Retry a Task with Its Diagnosis's Remedy",
    args: ['task', 'recover'],
    task: isSetAside,
    subject: 'run',
    saves: true,
  },
  approveTask: {
    title: "Approve a Task's Work or Proposal",
    args: ['approve'],
    task: ({ id }, { deadLetters }) =>
      deadLetters.some(({ taskId, approvable, proposal }) => taskId === id && !!(approvable ?? proposal)),
    subject: 'run',
    saves: true,
  },
  redo: {
    title: 'Redo a Task',
    args: ['redo'],
    task: hasStatus('done'),
    option: { flag: '--hint', prompt: 'What should be different this time (optional)' },
    subject: 'run',
    saves: true,
  },
  taskDone: {
    title: "Hand In a Task's Work",
    args: ['task', 'done'],
    task: isOpen,
    settings: 'review',
    subject: 'plan',
    saves: true,
    shown: 'report',
  },
  release: {
    title: 'Release a Task from Its Agent',
    args: ['task', 'release'],
    task: hasStatus('running', 'todo'),
    subject: 'plan',
    saves: true,
  },
  skip: { title: 'Skip a Task', args: ['task', 'skip'], task: isOpen, subject: 'plan', saves: true },
  openSummary: { title: 'Open the Latest Summary', args: ['report', '-'], shown: 'document' },
  openPrompt: { title: 'Open the Latest Prompt', args: ['evidence', 'show', '--prompt'], shown: 'document' },
  openTranscript: {
    title: 'Open the Latest Transcript',
    args: ['evidence', 'show', '--transcript', '--readable'],
    shown: 'document',
  },
  openEvidence: { title: 'Open the Latest Evidence', args: ['evidence', 'show'], shown: 'document' },
  clean: { title: 'Clean Up', args: ['clean'], confirm: "Delete the worktrees and earlier runs' logs?" },
  reset: {
    title: 'Reset',
    args: ['reset'],
    confirm: 'Forget every run and attempt, and which tasks are set aside? The plan and all work are kept.',
  },
  clearSecret: { title: 'Clear a Secret', args: ['secret', 'clear'], text: SECRET },
});

/** The commands that have their own functions in handlers.ts. */
export const CUSTOM_COMMANDS = palette({
  runLoop: { title: 'Run the Loop' },
  runIteration: { title: 'Run One Iteration' },
  runParallel: { title: 'Run the Loop in Parallel' },
  runInChat: { title: "Run the Loop in This Editor's Chat" },
  raiseBudget: { title: 'Raise the Budget' },
  approve: { title: 'Approve' },
  openPlan: { title: 'Open the Plan', icon: 'go-to-file' },
  validate: { title: 'Validate the Plan' },
  openPipeline: { title: 'Open the Latest Pipeline Run' },
  showSetAside: { title: 'Show Why a Task Is Set Aside', task: isSetAside },
  openTaskPrompt: { title: "Open a Task's Prompt", task: wasAttempted },
  openTaskTranscript: { title: "Open a Task's Transcript", task: wasAttempted },
  diagnose: {
    title: "Open a Task's Diagnosis",
    task: (task) =>
      task.ledger?.some(({ kind }) => kind === 'diagnosis') ||
      (isOpen(task) && task.attempts > (task.status === 'running' ? 1 : 0)),
  },
  openTaskDiff: {
    title: "Open a Task's Changes",
    task: (task) => wasAttempted(task) && task.status !== 'running',
  },
  openTaskEvidence: {
    title: "Open a Task's Evidence",
    task: (task) => wasAttempted(task) && task.status !== 'running',
  },
  revealProvenance: { title: 'Reveal the Provenance Directory' },
  takeOver: { title: 'Take a Task Over', task: isOpen },
  trust: { title: "Trust This Repository's Settings" },
  openDashboard: { title: 'Open the Dashboard', icon: 'dashboard' },
  showOutput: { title: 'Show Output', icon: 'output' },
  setSecret: { title: 'Store a Secret' },
  copyPrompt: { title: 'Copy the Next Prompt' },
  sendPrompt: { title: 'Send the Next Prompt to the Chat' },
  editSetting: { title: 'Change a Setting' },
  chooseFolder: { title: 'Choose the Folder' },
});

export type CommandName = keyof typeof CATALOG | keyof typeof CUSTOM_COMMANDS;

export const COMMANDS: Record<CommandName, PaletteEntry> = { ...CUSTOM_COMMANDS, ...CATALOG };

export const titleOf = (name: CommandName): string => COMMANDS[name].title;
