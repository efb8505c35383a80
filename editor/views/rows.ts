// The rows of the Tasks, Settings and Pull Requests lists.
import type { BacklogView, PullView } from '../../client/api/forge/views.ts';
import {
  describeCost,
  describeCriterion,
  describeUnfinished,
  dollars,
  formatDuration,
  oneLine,
  plural,
  proofLabels,
  taskLabel,
} from '../../client/api/format/index.ts';
import type { TaskEdges } from '../../client/api/plan/tasks.ts';
import type { RunOverview } from '../../client/api/status/views/feed.ts';
import type { Status, TaskStatus, TaskView } from '../../client/api/types.ts';
import { withEditorActions } from '../advice.ts';
import { COMMANDS, type CommandName } from '../commands/catalog.ts';
import { SETTING_NAMES, SETTINGS, type SettingName, type SettingValues } from '../settings/definitions.ts';

type Icon = [name: string, colour?: string];

export interface Row {
  id: string;
  label: string;
  description: string;
  tooltip: string;
  icon?: Icon;
  /** The commands in the row's context menu, and the argument that they get if it is not the task's id. */
  commands?: CommandName[];
  operand?: string;
  click?: { command: CommandName; argument?: string } | { url: string };
  children?: Row[];
}

const WARNING: Icon = ['warning', 'list.warningForeground'];
const DONE: Icon = ['pass', 'testing.iconPassed'];
const ICONS: Record<TaskStatus, Icon> = {
  done: DONE,
  running: ['sync~spin'],
  todo: ['circle-large-outline'],
  skipped: ['circle-slash'],
  blocked: WARNING,
  dead_letter: ['error', 'testing.iconFailed'],
};

const joined = (separator: string, parts: unknown[]): string => parts.filter(Boolean).join(separator);

function taskRow(task: TaskView, status: Status): Row {
  // The installed ralph may be an earlier version than the extension, whose tasks have no criteria or figures.
  const { id, title, attempts, reason, unfinished, criteria = [], commit, costUsd, durationMs } = task;
  const proof = proofLabels(task);
  const cost = costUsd && `${task.estimated ? '~' : ''}${dollars(costUsd)}`;
  const needsLabel = task.status !== 'todo' && !(task.status === 'done' && proof.length > 0);
  const notes = [
    needsLabel && oneLine(taskLabel(task), 40),
    ...proof,
    attempts > 1 && plural(attempts, 'attempt'),
    cost,
  ];
  return {
    id,
    label: `${id} ${title}`,
    description: joined(', ', notes),
    tooltip: joined('\n', [
      title,
      joined(', ', [...notes, durationMs && formatDuration(durationMs), commit?.slice(0, 7)]),
      reason && withEditorActions(reason),
      unfinished && describeUnfinished(unfinished),
      ...criteria.map(describeCriterion),
    ]),
    icon: task.proof === 'unproved' ? ['pass', WARNING[1]] : (ICONS[task.status] ?? ICONS.todo),
    commands: (Object.keys(COMMANDS) as CommandName[]).filter((name) => COMMANDS[name].task?.(task, status)),
    click: { command: 'openDashboard', argument: id },
    children: [],
  };
}

export function taskRows(status: Status, edges: TaskEdges): Row[] {
  const rows = new Map(status.tasks.map((task) => [task.id, taskRow(task, status)]));
  const parents = new Map(edges.map(({ id, parentId }) => [id, parentId]));
  const top: Row[] = [];
  for (const [id, row] of rows) (rows.get(parents.get(id) ?? '')?.children ?? top).push(row);
  return top;
}

/** `folder` is given only if the window has several. */
export function settingRows(
  values: SettingValues,
  problems: Partial<Record<SettingName, string>>,
  folder?: string,
): Row[] {
  const rows = SETTING_NAMES.map((name): Row => {
    const { label, description, unset } = SETTINGS[name];
    const value = name === 'maxCost' ? values[name]?.replace(/^\$?/, '$$') : values[name];
    return {
      id: name,
      label,
      description: value ?? unset,
      tooltip: problems[name] ?? description,
      icon: problems[name] ? WARNING : undefined,
      click: { command: 'editSetting', argument: name },
    };
  });
  if (folder === undefined) return rows;
  const tooltip = 'The folder that ralph shows and works on';
  return [
    { id: 'folder', label: 'Folder', description: folder, tooltip, click: { command: 'chooseFolder' } },
    ...rows,
  ];
}

const linkTo = (url: string): Row['click'] => (/^https?:\/\//.test(url) ? { url } : undefined);

function backlogRow({ label, state, summary, trouble, issues, unlisted }: BacklogView): Row {
  const children = issues.map(
    (issue): Row => ({
      id: `issue ${issue.number}`,
      label: `#${issue.number} ${issue.title}`,
      description: joined(', ', [issue.label, issue.usage && describeCost(issue.usage)]),
      tooltip: withEditorActions(issue.summary),
      icon: issue.needsPerson ? WARNING : issue.stage === 'merged' ? DONE : ['issues'],
      click: linkTo(issue.pull?.url ?? issue.url),
    }),
  );
  return {
    id: 'backlog',
    label: `Backlog: ${label}`,
    description: joined(', ', [state, summary, unlisted > 0 && `${unlisted} not listed`]),
    tooltip: withEditorActions(trouble ?? summary),
    icon: trouble ? WARNING : ['inbox'],
    commands: state === 'stopped' ? [] : ['stopBacklog'],
    children,
  };
}

function pullRow({
  number,
  url,
  title,
  summary,
  trouble,
  needsPerson,
  stage,
  usage,
  inBacklog,
}: PullView): Row {
  const said = withEditorActions(trouble ?? summary);
  return {
    id: `pull ${number}`,
    label: `#${number} ${title}`,
    description: joined(' ', [said, describeCost(usage)]),
    tooltip: said,
    icon: trouble || needsPerson ? WARNING : [stage === 'merged' ? 'git-merge' : 'git-pull-request'],
    commands: !inBacklog && (stage === 'open' || stage === 'watching') ? ['unfollow'] : [],
    operand: String(number),
    click: linkTo(url),
  };
}

/** The newest pull request is first. */
export function pullRows({ backlog, pulls = [], team }: Partial<RunOverview>): Row[] {
  const problem: Row[] = team?.problem
    ? [
        {
          id: 'team',
          label: "The team's backlog cannot be read",
          description: withEditorActions(team.problem),
          tooltip: withEditorActions(team.problem),
          icon: WARNING,
        },
      ]
    : [];
  return [...problem, ...(backlog ? [backlogRow(backlog)] : []), ...pulls.map(pullRow).reverse()];
}
