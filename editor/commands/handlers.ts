import * as vscode from 'vscode';
import type { TaskView } from '../../client/api/types.ts';
import { sendToChat } from '../chat.ts';
import { ask, notify, saveFiles } from '../dialogs.ts';
import { chooseFolder, editSetting } from '../settings/edit.ts';
import type { DashboardPanel } from '../views/dashboard-panel.ts';
import { planFlag } from './arguments.ts';
import { CATALOG, COMMANDS, type CommandName, type CUSTOM_COMMANDS, SECRET, titleOf } from './catalog.ts';
import type { Documents } from './documents.ts';
import { perform } from './perform.ts';
import { pickTask } from './pick-task.ts';
import { PipelineCommands } from './pipeline.ts';
import type { CommandRunner } from './runner.ts';
import { raiseBudget, startParallelRun, startRun } from './start-run.ts';
import {
  openAttempt,
  openDiagnosis,
  openPlan,
  revealProvenance,
  showSetAside,
  takeOver,
} from './task-files.ts';

/** `given` is the row that the command was invoked on, or the argument of a button. */
type Handler = (given?: unknown) => unknown;

async function setSecret(runner: CommandRunner): Promise<void> {
  const name = await ask(SECRET);
  const key = name && (await ask(`The key to store as ${name}`, { password: true }));
  const output = key && (await runner.run(titleOf('setSecret'), ['secret', 'set', '--', name], key));
  if (output) runner.report(output.stdout);
}

async function usePrompt(runner: CommandRunner, use: (prompt: string) => Thenable<unknown>): Promise<void> {
  if (!(await saveFiles())) return;
  const prepared = await runner.json<{ prompt: string }>('Preparing the prompt', [
    'prompt',
    ...planFlag(runner.plan),
  ]);
  if (!prepared) return;
  await use(prepared.prompt);
  notify('The prompt is on the clipboard.');
}

/** The function behind each command. */
export function commandHandlers(
  runner: CommandRunner,
  documents: Documents,
  dashboard: DashboardPanel,
  channel: vscode.OutputChannel,
): Record<string, Handler> {
  const { settings } = runner;
  const pipeline = new PipelineCommands(runner, documents);
  const onTask =
    (name: CommandName, use: (task: TaskView) => Promise<void>): Handler =>
    async (given) => {
      const task = await pickTask(runner, COMMANDS[name], given);
      if (task) await use(task);
    };
  const custom: Record<keyof typeof CUSTOM_COMMANDS, Handler> = {
    runLoop: () => startRun(runner),
    runIteration: () => startRun(runner, { iterations: '1' }),
    runParallel: () => startParallelRun(runner),
    runInChat: () => startRun(runner, { provider: 'ide' }),
    raiseBudget: () => raiseBudget(runner),
    approve: () => pipeline.approve(),
    openPipeline: () => pipeline.open(),
    openPlan: () => openPlan(runner),
    async validate() {
      if (await saveFiles())
        await runner.runInTerminal(titleOf('validate'), [
          'validate',
          ...(runner.plan ? ['--', runner.plan] : []),
        ]);
    },
    openTaskPrompt: onTask('openTaskPrompt', (task) => openAttempt(runner, documents, task, 'Prompt')),
    openTaskTranscript: onTask('openTaskTranscript', (task) =>
      openAttempt(runner, documents, task, 'Transcript'),
    ),
    openTaskDiff: onTask('openTaskDiff', (task) => openAttempt(runner, documents, task, 'Changes')),
    openTaskEvidence: onTask('openTaskEvidence', (task) => openAttempt(runner, documents, task, 'Evidence')),
    diagnose: onTask('diagnose', (task) => openDiagnosis(runner, documents, task)),
    showSetAside: onTask('showSetAside', (task) => showSetAside(runner, documents, task)),
    takeOver: onTask('takeOver', (task) => takeOver(runner, task)),
    revealProvenance: () => revealProvenance(runner),
    async trust() {
      if ((await runner.obtainConsent()) === undefined)
        notify("Nothing in this repository's settings needs your consent.");
    },
    openDashboard: (taskId) => dashboard.open(typeof taskId === 'string' ? taskId : undefined),
    showOutput: () => channel.show(),
    setSecret: () => setSecret(runner),
    copyPrompt: () => usePrompt(runner, (prompt) => vscode.env.clipboard.writeText(prompt)),
    sendPrompt: () => usePrompt(runner, (prompt) => sendToChat(prompt, settings.values.model)),
    editSetting: (name) => editSetting(settings, name),
    chooseFolder: () => chooseFolder(settings),
  };
  const single = Object.entries(CATALOG).map(([name, entry]): [string, Handler] => [
    name,
    (given) => perform(runner, documents, entry, given),
  ]);
  return { ...custom, ...Object.fromEntries(single) };
}
