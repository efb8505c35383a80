import * as vscode from 'vscode';
import {
  describeCriterion,
  describeUnfinished,
  describeUsage,
  elapsedMs,
  formatDuration,
  labelOf,
  oneLine,
  plural,
  progressOf,
  proofCounts,
  proofLabels,
  runLabel,
  taskLabel,
} from '../client/api/format/index.ts';
import type { TaskEdges } from '../client/api/plan/tasks.ts';
import type { TaskStatus, TaskView } from '../client/api/types.ts';
import { SETTINGS } from './catalog.ts';
import type { RalphConnection } from './connection.ts';
import { setting } from './ralph.ts';

const ICONS: Record<TaskStatus, [icon: string, colour?: string]> = {
  done: ['pass', 'testing.iconPassed'],
  running: ['sync~spin'],
  todo: ['circle-large-outline'],
  skipped: ['circle-slash'],
  blocked: ['warning', 'list.warningForeground'],
  dead_letter: ['error', 'testing.iconFailed'],
};

const words = (name: unknown): string => oneLine(labelOf(String(name)), 40);

function row(label: string, description: string, more: Partial<vscode.TreeItem> = {}): vscode.TreeItem {
  return Object.assign(new vscode.TreeItem(label), { description, tooltip: description, ...more });
}

function runRows({ overview: { status, problem, trouble } }: RalphConnection): vscode.TreeItem[] {
  if (problem) return [row('Problem', `${problem.message} ${problem.next}`)];
  if (!status) return [];
  const { done, total } = progressOf(status.tasks);
  const rows = {
    State: words(runLabel(status)),
    Tasks: `${done} of ${total} done${proofCounts(status.tasks)}`,
    Pipeline: status.pipeline?.phase,
    Branch: status.branch,
    Agent: status.provider && `${status.provider}, ${describeUsage(status.usage)}`,
    Waiting: trouble ?? status.waitingFor,
    Ended: status.ending && `${status.ending.message} ${status.ending.next}`,
  };
  return Object.entries(rows).flatMap(([label, value]) => (value ? row(label, value) : []));
}

const settingRows = (): vscode.TreeItem[] =>
  Object.entries(SETTINGS).map(([name, tooltip]) =>
    row(name, String(setting(name) ?? 'default'), {
      tooltip,
      command: { command: 'ralph.editSetting', title: 'Change', arguments: [name] },
    }),
  );

function taskRow(task: TaskView, hasParts: boolean): vscode.TreeItem {
  // The installed ralph may be an earlier version than the extension, whose tasks have no criteria.
  const { id, title, status, attempts, reason, unfinished, criteria = [] } = task;
  const [icon, colour] = ICONS[status] ?? ICONS.todo;
  const notes = [
    status !== 'todo' && words(taskLabel(task)),
    ...proofLabels(task),
    attempts > 1 && plural(attempts, 'attempt'),
  ];
  return row(`${id} ${title}`, notes.filter(Boolean).join(', '), {
    id,
    tooltip: [
      reason ?? title,
      unfinished && describeUnfinished(unfinished),
      ...criteria.map(describeCriterion),
    ]
      .filter(Boolean)
      .join('\n'),
    contextValue: status,
    iconPath: new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined),
    collapsibleState: vscode.TreeItemCollapsibleState[hasParts ? 'Expanded' : 'None'],
    command: { command: 'ralph.openDashboard', title: 'Open', arguments: [id] },
  });
}

/** Registers the Run, Tasks and Settings lists in the activity bar, and the status bar item. */
export function showViews(connection: RalphConnection): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<void>();
  const list = (id: string, rows: () => vscode.TreeItem[]): vscode.Disposable =>
    vscode.window.registerTreeDataProvider<vscode.TreeItem>(id, {
      onDidChangeTreeData: changed.event,
      getChildren: rows,
      getTreeItem: (item) => item,
    });

  let children = new Map<string | null, TaskView[]>();
  const tasks = vscode.window.registerTreeDataProvider<TaskView>('ralph.tasks', {
    onDidChangeTreeData: changed.event,
    getTreeItem: (task) => taskRow(task, children.has(task.id)),
    async getChildren(parent) {
      if (!parent) children = await tasksByParent(connection);
      return children.get(parent?.id ?? null) ?? [];
    },
  });

  const item = vscode.window.createStatusBarItem('ralph.status', vscode.StatusBarAlignment.Left);
  Object.assign(item, { name: 'ralph', command: 'ralph.openDashboard' });
  const showState = (): void => {
    const { status, clock, iterations } = connection.overview;
    if (!status) return void item.hide();
    const elapsed =
      clock && status.runId && formatDuration(Math.floor(elapsedMs(clock, Date.now()) / 1000) * 1000);
    const iteration =
      iterations && iterations.spent + status.agents.filter(({ role }) => role === 'build').length;
    const parts = [
      words(runLabel(status)),
      iteration && `iteration ${iteration}${iterations.most ? ` of ${iterations.most}` : ''}`,
      elapsed,
    ];
    item.text = `$(${status.state === 'running' ? 'sync~spin' : 'checklist'}) ralph: ${parts.filter(Boolean).join(' · ')}`;
    item.backgroundColor =
      status.state === 'needs_you' ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.show();
  };
  const ticking = setInterval(showState, 1000);

  let shown: unknown;
  const watching = connection.onChange(() => {
    if (shown === connection.overview) return;
    shown = connection.overview;
    void vscode.commands.executeCommand('setContext', 'ralph.state', connection.overview.status?.state);
    showState();
    changed.fire();
  });
  return [
    list('ralph.run', () => runRows(connection)),
    list('ralph.settings', settingRows),
    tasks,
    item,
    watching,
    vscode.workspace.onDidChangeConfiguration(() => changed.fire()),
    { dispose: () => clearInterval(ticking) },
  ];
}

async function tasksByParent(connection: RalphConnection): Promise<Map<string | null, TaskView[]>> {
  const tasks = connection.overview.status?.tasks ?? [];
  const edges =
    tasks.length > 0 && vscode.workspace.isTrusted
      ? await connection.relay('api/edges', undefined)
      : undefined;
  const parents = new Map(
    (edges?.ok ? (edges.body as TaskEdges) : []).map(({ id, parentId }) => [id, parentId]),
  );
  const ids = new Set<string | null | undefined>(tasks.map(({ id }) => id));
  const children = new Map<string | null, TaskView[]>();
  for (const task of tasks) {
    const parent = (ids.has(parents.get(task.id)) && parents.get(task.id)) || null;
    if (!children.get(parent)?.push(task)) children.set(parent, [task]);
  }
  return children;
}
