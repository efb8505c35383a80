import * as vscode from 'vscode';
import type { Row } from './rows.ts';

function commandOf({ click }: Row): vscode.Command | undefined {
  if (!click) return undefined;
  return 'url' in click
    ? { command: 'vscode.open', title: 'Open', arguments: [vscode.Uri.parse(click.url)] }
    : { command: `ralph.${click.command}`, title: 'Open', arguments: [click.argument] };
}

function itemOf(row: Row): vscode.TreeItem {
  const { id, label, description, tooltip, icon, commands, children } = row;
  return {
    ...{ id, label, description, tooltip },
    iconPath: icon && new vscode.ThemeIcon(icon[0], icon[1] ? new vscode.ThemeColor(icon[1]) : undefined),
    contextValue: commands?.join(' '),
    collapsibleState: vscode.TreeItemCollapsibleState[children?.length ? 'Expanded' : 'None'],
    command: commandOf(row),
  };
}

/** Shows rows in one of the activity bar's lists. `refresh` has the editor ask for them again. */
export function showList(
  id: string,
  rows: () => Row[] | Promise<Row[]>,
): { view: vscode.TreeView<Row>; refresh(): void } {
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<Row>(id, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (parent) => (parent ? parent.children : rows()),
      getTreeItem: itemOf,
    },
  });
  return { view, refresh: () => changed.fire() };
}
