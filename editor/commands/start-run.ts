import { MOST_AGENTS } from '../../client/api/format/index.ts';
import { ask, notify, saveFiles } from '../dialogs.ts';
import { checkCount, checkDollars, SETTING_NAMES, SETTINGS } from '../settings/definitions.ts';
import { planFlag, settingFlags } from './arguments.ts';
import { decideByPlan, decideByState, type PlanListing, type RunRequest } from './run-decision.ts';
import type { CommandRunner } from './runner.ts';

const STARTING = 'Starting the run';

export async function startRun(
  runner: CommandRunner,
  overrides: RunRequest['overrides'] = {},
): Promise<void> {
  if (!(await saveFiles())) return;
  const request = { values: runner.values, overrides };
  let decision = decideByState(runner.status, request);
  if (!decision) {
    const { problems } = runner.settings;
    // The chat takes any name for a model.
    const wrong = SETTING_NAMES.find((name) => problems[name] && !(name === 'model' && overrides.provider));
    if (wrong) {
      const message = `The ${SETTINGS[wrong].label} setting is not valid. ${problems[wrong]}`;
      return notify(message, [{ command: 'editSetting', argument: wrong }], 'Error');
    }
    // The views may not have seen the files that were just saved, so the plan is read again.
    const listing = await runner.json<PlanListing>(STARTING, ['task', 'list', ...planFlag(runner.plan)]);
    if (!listing) return;
    decision = decideByPlan(runner.status, listing, request);
  }
  for (const args of decision.steps) {
    const output = await runner.run(STARTING, args);
    if (!output) return;
    runner.log(output.stdout);
  }
  notify(
    decision.message,
    decision.buttons?.map((command) => ({ command })),
  );
}

export async function startParallelRun(runner: CommandRunner): Promise<void> {
  const parallel = await ask('The number of agents (leave empty for 2)', { check: checkCount(MOST_AGENTS) });
  if (parallel !== undefined) await startRun(runner, { parallel: parallel || '2' });
}

const BUDGET_PROMPTS = {
  cost: 'The new budget for the whole run, in US dollars',
  tokens: 'The new budget for the whole run, in tokens, such as 2M',
  time: 'The new time limit for the whole run, such as 90m or 8h',
};

/** Raises the limit that stopped the run, or else the limit on cost, and resumes the run. */
export async function raiseBudget(runner: CommandRunner): Promise<void> {
  const advised = /--max-(tokens|time)/.exec(runner.status?.ending?.next ?? '')?.[1];
  const limit = (advised ?? 'cost') as keyof typeof BUDGET_PROMPTS;
  const amount = await ask(BUDGET_PROMPTS[limit], { check: limit === 'cost' ? checkDollars : undefined });
  if (!amount || !(await saveFiles())) return;
  const flags = [`--max-${limit}=${amount}`, ...settingFlags('review', runner.values)];
  const output = await runner.run(STARTING, ['resume', ...flags]);
  if (output) runner.report(output.stdout);
}
