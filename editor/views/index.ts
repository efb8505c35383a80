import * as vscode from 'vscode';
import type { TaskEdges } from '../../client/api/plan/tasks.ts';
import type { RalphConnection } from '../connection.ts';
import type { SettingsStore } from '../settings/store.ts';
import { showList } from './list.ts';
import { pullRows, type Row, settingRows, taskRows } from './rows.ts';
import { runSummary, statusBarText } from './run-summary.ts';
import { showNewTasksForm, showRunView } from './webviews.ts';

async function readTaskRows(connection: RalphConnection): Promise<Row[]> {
  const { status } = connection.overview;
  if (!status?.tasks.length) return [];
  const edges = vscode.workspace.isTrusted ? await connection.relay('api/edges', undefined) : undefined;
  return taskRows(connection.overview.status ?? status, edges?.ok ? (edges.body as TaskEdges) : []);
}

/** Registers the views in the activity bar and the status bar item, and keeps them up to date. */
export function showViews(connection: RalphConnection, settings: SettingsStore): vscode.Disposable[] {
  const run = showRunView(() => {
    const summary = runSummary(connection.overview, Date.now());
    return vscode.workspace.isTrusted ? summary : { ...summary, buttons: [] };
  });
  const tasks = showList('ralph.tasks', () => readTaskRows(connection));
  const settingsList = showList('ralph.settings', () => {
    const hasSeveral = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
    return settingRows(settings.values, settings.problems, hasSeveral ? settings.folder?.name : undefined);
  });
  settingsList.view.description = 'for the next run';
  const pulls = showList('ralph.pulls', () => pullRows(connection.overview));

  const item = vscode.window.createStatusBarItem('ralph.status', vscode.StatusBarAlignment.Left);
  Object.assign(item, { name: 'ralph', command: 'ralph.openDashboard' });
  const showState = (): void => {
    run.refresh();
    const text = statusBarText(connection.overview, Date.now());
    if (!text) return void item.hide();
    const needsPerson = connection.overview.status?.state === 'needs_you';
    item.text = text;
    item.backgroundColor = needsPerson ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.show();
  };
  const ticking = setInterval(showState, 1000);

  let shown: unknown;
  const watching = connection.onChange(() => {
    if (shown === connection.overview) return;
    shown = connection.overview;
    const { status, gate } = connection.overview;
    tasks.view.description = gate ? 'waiting for approval' : (status?.plan ?? undefined);
    showState();
    for (const list of [tasks, settingsList, pulls]) list.refresh();
  });
  return [
    run.view,
    tasks.view,
    showNewTasksForm(),
    settingsList.view,
    pulls.view,
    item,
    watching,
    settings.onChange(settingsList.refresh),
    { dispose: () => clearInterval(ticking) },
  ];
}
