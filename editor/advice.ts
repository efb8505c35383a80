// ralph's messages advise commands and flags. These functions reword them as the editor's own actions.
import { type CommandName, titleOf } from './commands/catalog.ts';

/** A command to offer as a button. */
export interface Suggestion {
  command: CommandName;
  argument?: string;
}

const TASK = `(?: (?<task>'[^']+'|[^-\\s]\\S*))?`;
const HINT = '(?: --hint "[^"]*")?';

/** The editor's command for each form of a ralph command. The group `task` is the task that it names. */
const ACTIONS: [form: string, command: CommandName][] = [
  ['init', 'init'],
  ['trust', 'trust'],
  ['doctor', 'doctor'],
  ['validate', 'validate'],
  ['status', 'status'],
  ['report', 'openSummary'],
  ['stats', 'stats'],
  ['ui', 'openDashboard'],
  [`attach|logs${TASK}`, 'showOutput'],
  ['run(?: --all)?', 'runLoop'],
  ['pause', 'pause'],
  ['resume', 'resume'],
  ['resume --max-\\w+ …', 'raiseBudget'],
  ['stop', 'stop'],
  ['stop --now', 'stopNow'],
  ['approve', 'approve'],
  [`approve${TASK}`, 'approveTask'],
  [`reject${HINT}`, 'reject'],
  ['requeue --all', 'requeueAll'],
  [`requeue${TASK}${HINT}`, 'requeue'],
  [`redo${TASK}${HINT}`, 'redo'],
  [`dead-letter show${TASK}`, 'showSetAside'],
  ['task add', 'addTask'],
  ['task seed', 'seedTasks'],
  [`task skip${TASK}`, 'skip'],
  [`task open${TASK}`, 'takeOver'],
  [`task done${TASK}`, 'taskDone'],
  [`task release${TASK}`, 'release'],
  ['prompt(?: --copy)?', 'copyPrompt'],
  ['pipeline start(?: "[^"]*")?', 'runPipeline'],
  ['pipeline (?:show|status)', 'openPipeline'],
  ['pipeline follow \\w+ --stop', 'unfollow'],
  ['pipeline follow(?: \\d+)?', 'follow'],
  ['backlog start(?: --label NAME)?', 'startBacklog'],
  ['backlog stop', 'stopBacklog'],
  ['review', 'review'],
  ['scm', 'scm'],
  ['watchdog', 'watchdog'],
  ['secret set(?: \\S+)?', 'setSecret'],
];

const NO_REVIEW = 'the setting ralph.noReview';

/** The commands for which the editor has something other than a command. */
const OTHER_WORDING: Record<string, string> = {
  'task list': 'the Tasks list',
  'dead-letter list': 'the Tasks list',
  'pipeline list': 'the Pull Requests list',
  'backlog status': 'the Pull Requests list',
  'resume --no-review': `"${titleOf('resume')}" with ${NO_REVIEW}`,
  'run PLAN': 'the Plan setting',
};

const FLAGS: Record<string, string> = {
  '--plan': 'the Plan setting',
  '--provider': 'the Provider setting',
  '--model': 'the Model setting',
  '-n': 'the Iterations setting',
  '--max-cost': 'the Budget setting',
  '--no-review': NO_REVIEW,
  '--max-tokens': 'max_tokens in .ralph.toml',
  '--max-time': 'max_time in .ralph.toml',
  '--verify': 'verify in .ralph.toml',
  '--agent-command': '[providers.command] in .ralph.toml',
};

function actionFor(words: string): Suggestion | undefined {
  for (const [form, command] of ACTIONS) {
    const match = new RegExp(`^(?:${form})$`).exec(words);
    const task = match?.groups?.task?.replace(/^'|'$/g, '');
    if (match) return task && task !== 'ID' ? { command, argument: task } : { command };
  }
  return undefined;
}

function rewordCommand(words: string): string {
  if (Object.hasOwn(OTHER_WORDING, words)) return OTHER_WORDING[words] ?? '';
  const action = actionFor(words);
  if (!action) return `\`ralph ${words}\` (in a terminal)`;
  return `"${titleOf(action.command)}"${action.argument ? ` for ${action.argument}` : ''}`;
}

/** A flag is reworded only after the words that advise it, because an agent's error may name its own flags. */
const rewordFlags = (text: string): string =>
  text
    .replace(/ and this run's other options| from that shell/g, '')
    .replace(/\b(a|another) --model\b/g, '$1 model')
    .replace(/\badd --no-review\b/g, `turn on ${NO_REVIEW}`)
    .replace(/(?<=\b(?:with|use|or|so|give|pass)|,) (--?[a-z][a-z-]*)/gi, (whole, flag) =>
      FLAGS[flag] ? ` ${FLAGS[flag]}` : whole,
    );

export function withEditorActions(text: string): string {
  return text
    .split(/(`[^`\n]*`)/)
    .map((part, index) => {
      if (index % 2 === 0) return rewordFlags(part);
      if (part === '`git log`') return 'the Source Control view';
      return part.startsWith('`ralph ') ? rewordCommand(part.slice('`ralph '.length, -1)) : part;
    })
    .join('')
    .replace(/\bSee (?="(?:Show|Open) )/g, 'Use ');
}

/** Replaces the commands at the end of `ralph dead-letter show` with the task's context menu. */
export function withTaskMenu(text: string): string {
  const [requeue, takeOver, skip] = (['requeue', 'takeOver', 'skip'] as const).map(titleOf);
  const next = `\n\nNext: right-click the task, and choose "${requeue}", "${takeOver}" or "${skip}".\n`;
  return text.replace(/^(.*)\nLog +ralph logs .*$/s, (_, facts) => facts + next);
}

/** The editor's commands that a piece of advice names. */
export function suggestionsIn(advice: string): Suggestion[] {
  const found = [...advice.matchAll(/`ralph ([^`\n]*)`/g)].flatMap(
    ([, words = '']) => actionFor(words) ?? [],
  );
  return found.filter(({ command }, index) => found.findIndex((one) => one.command === command) === index);
}
