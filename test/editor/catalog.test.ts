import { expect, test } from 'vitest';
import { createProgram } from '../../client/cli/program.ts';
import { settingFlags } from '../../editor/commands/arguments.ts';
import { CATALOG } from '../../editor/commands/catalog.ts';
import { manifest } from '../../editor/manifest.ts';
import { SETTING_NAMES } from '../../editor/settings/definitions.ts';

test("each command of the catalog is one of ralph's, with options that it has", () => {
  const program = createProgram();
  const values = { ...Object.fromEntries(SETTING_NAMES.map((name) => [name, '1'])), noReview: true };
  for (const { args, option, settings, subject } of [
    ...Object.values(CATALOG),
    { args: ['run'], settings: 'build' },
  ]) {
    const command = args
      .filter((arg) => !arg.startsWith('-'))
      .reduce((outer, name) => outer.commands.find((one) => one.name() === name), program);
    const flags = [
      ...args.filter((arg) => arg.startsWith('--')),
      ...(option ? [option.flag] : []),
      ...(subject === 'plan' ? ['--plan'] : []),
      ...settingFlags(settings, values),
    ];
    expect(
      command.options.map(({ long }) => long),
      args.join(' '),
    ).toEqual(expect.arrayContaining(flags.map((flag) => flag.split('=')[0])));
  }
});

test('the commands and settings of release 0.1.0 keep their names', () => {
  const named = (text: string) => expect.arrayContaining(text.split(/\s+/).map((name) => `ralph.${name}`));
  const { commands, configuration } = manifest.contributes;

  expect(commands.map(({ command }) => command)).toEqual(
    named(`init doctor status addTask seedTasks regenerate runIteration runLoop runParallel runInChat runPipeline
      review watchdog scm pause resume stop stopNow diagnose recover requeue skip release approve approveTask taskDone
      openSummary openPrompt openTranscript openEvidence openTaskEvidence clean reset clearSecret openDashboard
      showOutput setSecret copyPrompt sendPrompt editSetting`),
  );
  expect(Object.keys(configuration.properties)).toEqual(
    named('path plan provider model iterations chat.mode chat.commands'),
  );
});
