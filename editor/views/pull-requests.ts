import * as vscode from 'vscode';
import type { CommandRunner } from '../commands/runner.ts';
import { ralph } from '../ralph.ts';
import type { SettingsStore } from '../settings/store.ts';
import { showList } from './list.ts';
import { type ForgeWork, pullRows } from './rows.ts';

const REFRESH_MS = 15_000;

async function readForgeWork(settings: SettingsStore): Promise<ForgeWork> {
  // ralph refuses `backlog status` if no backlog has been started.
  const read = async (...args: string[]) => {
    const { result, stdout } = await ralph(settings, [...args, '--json']);
    return result === 'done' ? JSON.parse(stdout) : null;
  };
  const [backlog, list] = await Promise.all([read('backlog', 'status'), read('pipeline', 'list')]);
  return { backlog, pulls: list?.pullRequests ?? [] };
}

/** The list of the backlog and the followed pull requests. It asks ralph only while it is visible. */
export function showPullRequests({ settings, onDidRun }: CommandRunner): vscode.Disposable[] {
  const { view, refresh } = showList('ralph.pulls', async () =>
    settings.folder && vscode.workspace.isTrusted ? pullRows(await readForgeWork(settings)) : [],
  );
  const timer = setInterval(() => view.visible && refresh(), REFRESH_MS);
  return [
    view,
    view.onDidChangeVisibility(({ visible }) => visible && refresh()),
    settings.onChange(refresh),
    onDidRun(([name]) => (name === 'backlog' || name === 'pipeline') && refresh()),
    { dispose: () => clearInterval(timer) },
  ];
}
