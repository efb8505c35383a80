// Asks the user for a setting's value, or for the folder.
import * as vscode from 'vscode';
import { ask } from '../dialogs.ts';
import { SETTING_NAMES, SETTINGS, type SettingName } from './definitions.ts';
import type { SettingsStore } from './store.ts';

async function pickSetting({ values }: SettingsStore): Promise<SettingName | undefined> {
  const items = SETTING_NAMES.map((name) => ({
    name,
    label: SETTINGS[name].label,
    description: values[name] ?? SETTINGS[name].unset,
  }));
  return (await vscode.window.showQuickPick(items, { placeHolder: 'Which setting?' }))?.name;
}

async function askValue(settings: SettingsStore, name: SettingName): Promise<string | undefined> {
  const { description, unset, choices } = SETTINGS[name];
  if (!choices)
    return ask(description, { value: settings.values[name], check: (value) => settings.check(name, value) });
  const items = [
    { label: unset, value: '' },
    ...Object.entries(choices).map(([value, description]) => ({ label: value, description, value })),
  ];
  return (await vscode.window.showQuickPick(items, { placeHolder: description, ignoreFocusOut: true }))
    ?.value;
}

export async function editSetting(settings: SettingsStore, given: unknown): Promise<void> {
  const name = SETTING_NAMES.find((one) => one === given) ?? (await pickSetting(settings));
  const value = name && (await askValue(settings, name));
  if (name && value !== undefined) await settings.choose(name, value);
}

export async function chooseFolder(settings: SettingsStore): Promise<void> {
  const folder = await vscode.window.showWorkspaceFolderPick({
    placeHolder: 'Which folder should ralph work on?',
    ignoreFocusOut: true,
  });
  if (folder) await settings.chooseFolder(folder);
}
