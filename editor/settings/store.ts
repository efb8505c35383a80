import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as vscode from 'vscode';
import {
  type CheckContext,
  type Choices,
  CONFIGURABLE,
  problemWith,
  SETTING_NAMES,
  type SettingName,
  type SettingValues,
  valuesOf,
} from './definitions.ts';

const FOLDER = 'folder';

/** An editor setting that does not depend on the folder. */
export const setting = <Value = string>(name: string): Value | undefined =>
  vscode.workspace.getConfiguration('ralph').get<Value>(name) || undefined;

const usesRalph = ({ uri }: vscode.WorkspaceFolder): boolean =>
  ['.ralph.toml', '.ralph'].some((name) => existsSync(join(uri.fsPath, name)));

/**
 * The folder that the extension acts on, and its settings. Choices are kept in the editor's own storage. In
 * `.vscode/settings.json` they would be a change in the checkout, and so land with the work of a chat's agent.
 */
export class SettingsStore implements vscode.Disposable {
  private readonly changes = new vscode.EventEmitter<void>();
  readonly onChange = this.changes.event;
  folder: vscode.WorkspaceFolder | undefined;
  private readonly listeners = [
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration('ralph') && this.refresh(),
    ),
    vscode.workspace.onDidChangeWorkspaceFolders(() => this.refresh()),
  ];

  constructor(private readonly memory: vscode.Memento) {
    this.refresh();
  }

  get cwd(): string {
    return this.folder?.uri.fsPath ?? '';
  }

  get values(): SettingValues {
    return valuesOf(this.choices, (name) => this.configured(name));
  }

  /** What is wrong with each setting's value, if anything. */
  get problems(): Partial<Record<SettingName, string>> {
    const { values } = this;
    return Object.fromEntries(SETTING_NAMES.map((name) => [name, this.check(name, values[name] ?? '')]));
  }

  check(name: SettingName, value: string): string | undefined {
    const kindAt: CheckContext['kindAt'] = (path) => {
      const file = resolve(this.cwd, path);
      if (!existsSync(file)) return undefined;
      return statSync(file).isDirectory() ? 'folder' : 'file';
    };
    return problemWith(name, value, { values: this.values, kindAt });
  }

  async choose(name: SettingName, value: string): Promise<void> {
    await this.memory.update(this.choicesKey, {
      ...this.choices,
      [name]: { value, over: this.configured(name) },
    });
    this.refresh();
  }

  async chooseFolder({ uri }: vscode.WorkspaceFolder): Promise<void> {
    await this.memory.update(FOLDER, uri.toString());
    this.refresh();
  }

  private get choicesKey(): string {
    return `choices ${this.cwd}`;
  }

  private get choices(): Choices {
    return this.memory.get(this.choicesKey, {});
  }

  private configured(name: SettingName): string {
    if (!CONFIGURABLE.includes(name)) return '';
    return String(vscode.workspace.getConfiguration('ralph', this.folder).get(name) || '');
  }

  private refresh(): void {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const chosen = folders.find(({ uri }) => uri.toString() === this.memory.get(FOLDER));
    this.folder = chosen ?? folders.find(usesRalph) ?? folders[0];
    this.changes.fire();
  }

  dispose(): void {
    for (const listener of this.listeners) listener.dispose();
  }
}
