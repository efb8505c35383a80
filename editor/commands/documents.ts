import * as vscode from 'vscode';

const SCHEME = 'ralph';

/** Shows text in read-only editors. */
export class Documents implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly rewritten = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.rewritten.event;
  readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  provideTextDocumentContent({ path }: vscode.Uri): string {
    return this.texts.get(path) ?? '';
  }

  async show(name: string, text: string): Promise<void> {
    const extension = text.startsWith('# ') ? '.md' : text.startsWith('diff ') ? '.diff' : '';
    const uri = vscode.Uri.from({ scheme: SCHEME, path: name.replaceAll('/', ' ') + extension });
    this.texts.set(uri.path, text);
    this.rewritten.fire(uri);
    await vscode.window.showTextDocument(uri);
  }
}
