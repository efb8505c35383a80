// VS Code opens every worktree of a repository in its Source Control view, each with a Commit button. ralph's
// worktrees are not for the user to commit in, so they are closed there.
import * as vscode from 'vscode';
import type { RalphConnection } from './connection.ts';

interface GitRepository {
  rootUri: vscode.Uri;
}

/** The part of the built-in Git extension's API that is used here. */
interface GitExtension {
  enabled: boolean;
  getAPI(version: 1): { repositories: GitRepository[]; onDidOpenRepository: vscode.Event<GitRepository> };
}

export async function hideWorktrees(connection: RalphConnection): Promise<vscode.Disposable[]> {
  const extension = await vscode.extensions.getExtension<GitExtension>('vscode.git')?.activate();
  if (!extension?.enabled) return [];
  const git = extension.getAPI(1);
  const close = (): void => {
    const { worktreesFolder } = connection.overview;
    for (const { rootUri } of git.repositories)
      if (worktreesFolder && rootUri.fsPath.startsWith(`${worktreesFolder}/`) && !isInWindow(rootUri))
        void vscode.commands.executeCommand('git.close', rootUri);
  };
  close();
  return [git.onDidOpenRepository(close), connection.onChange(close)];
}

/** The folder of a task that has been taken over is one of ralph's worktrees too. */
const isInWindow = (root: vscode.Uri): boolean =>
  !!vscode.workspace.workspaceFolders?.some(({ uri }) => `${uri.fsPath}/`.startsWith(`${root.fsPath}/`));
