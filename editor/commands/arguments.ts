// Turns the extension's settings into ralph's flags and variables.
import type { Status } from '../../client/api/types.ts';
import type { SettingValues } from '../settings/definitions.ts';
import type { CommandEntry } from './catalog.ts';

export type RunValues = SettingValues & { noReview?: boolean };

export function settingFlags(kind: CommandEntry['settings'], values: RunValues): string[] {
  const { provider, model, parallel, candidates, maxCost, promptFile, noReview } = values;
  // The editor has one chat, whatever .ralph.toml says.
  const counts = provider === 'ide' ? { parallel: '1', candidates: '1' } : { parallel, candidates };
  const flags = {
    ...((kind === 'agent' || kind === 'build') && { provider, model }),
    ...(kind === 'build' && { ...counts, 'max-cost': maxCost, 'prompt-file': promptFile }),
  };
  return [
    ...Object.entries(flags).flatMap(([name, value]) => (value ? `--${name}=${value}` : [])),
    ...(noReview && (kind === 'build' || kind === 'review') ? ['--no-review'] : []),
  ];
}

/** The settings that ralph has no flag for, or none that turns them off. */
export function settingVariables({ mode, progressFile }: SettingValues): Record<string, string> {
  return {
    ...(mode && { RALPH_PLAN_FIRST: String(mode === 'planning') }),
    ...(progressFile && { RALPH_PROGRESS_FILE: progressFile }),
  };
}

export const isUnderWay = ({ state }: Status): boolean =>
  ['running', 'waiting', 'paused', 'stopping'].includes(state);

/**
 * The plan to name so that a command acts on the plan that the Tasks list shows. While the list shows a pipeline or
 * a run that is under way, that is the plan that ralph chooses by itself.
 */
export function shownPlan(status: Status | null | undefined, { plan }: SettingValues): string | undefined {
  return status && (status.pipeline || isUnderWay(status)) ? undefined : plan;
}

export const planFlag = (plan: string | undefined): string[] => (plan ? [`--plan=${plan}`] : []);
