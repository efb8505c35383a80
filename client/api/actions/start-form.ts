// The form with which a person starts a run. Unlike a chat agent, a person may name commands and change the budget.
import * as z from 'zod';
import { PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { describeSettings, UntrustedSettingsError } from '../../../domain/config/consent.ts';
import { durationMs } from '../../../domain/config/duration.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunOptions } from '../../../domain/run/spec.ts';
import type { Usage } from '../../../domain/run/spending/usage.ts';
import { MOST_AGENTS } from '../../../domain/run/state.ts';
import { preflight } from '../preflight/index.ts';
import { preflightRows } from '../preflight/summary.ts';
import { type OptionChanges, optionsLikeLast, startLikeLast } from '../run/like-last.ts';
import { lastRun } from '../status/index.ts';
import { untrustedSettings } from '../trust/index.ts';
import { type ActionContext, action, words } from './action.ts';

export const limitFields = {
  parallel: z.int().min(1).max(MOST_AGENTS),
  maxCost: z.number().positive(),
  maxTokens: z.int().positive(),
  maxTime: words.refine((text) => durationMs(text) > 0, 'Give a time with a unit, such as 30m or 8h'),
};

const fields = z.object({
  plan: words,
  provider: z.enum(PROVIDER_NAMES),
  model: words,
  agentCommand: words,
  verify: words,
  review: z.enum(['each', 'off']),
  candidates: z.int().min(1),
  iterations: z.int().min(1),
  ...limitFields,
});
export type StartValues = Partial<z.infer<typeof fields>>;

/** The fields that the person has changed. Null stands for one that was emptied. */
const changesShape = Object.fromEntries(
  Object.entries(fields.shape).map(([name, schema]) => [name, schema.nullish()]),
) as { [Name in keyof typeof fields.shape]: z.ZodOptional<z.ZodNullable<(typeof fields.shape)[Name]>> };
type Changes = z.infer<z.ZodObject<typeof changesShape>>;

function optionChanges({ review, ...changes }: Changes): OptionChanges {
  const given = Object.entries(changes).map(([name, value]) => [name, value ?? undefined]);
  return {
    // What a person has allowed for one agent does not go for another.
    ...('provider' in changes && { model: undefined, agentCommand: undefined, bypassPermissions: undefined }),
    ...(review !== undefined && {
      reviewEach: review === 'each' || undefined,
      noReview: review === 'off' || undefined,
    }),
    ...Object.fromEntries(given),
    iterations: changes.iterations ?? null,
  };
}

function valuesOf(options: RunOptions): StartValues {
  const { provider, model, agentCommand, verify, candidates, parallel, maxCost, maxTokens, maxTime } =
    options;
  return {
    ...{ model, agentCommand, verify, candidates, parallel, maxCost, maxTokens, maxTime },
    provider: PROVIDER_NAMES.find((name) => name === (provider ?? (agentCommand && 'command'))),
    review: options.noReview ? 'off' : options.reviewEach ? 'each' : undefined,
  };
}

/** What a run with the form's values would do, or why it cannot start. */
export interface StartPreview {
  /** The last run's options, with which the form begins. */
  values: StartValues;
  /** What counts against the budget already, if the run continues the last one. */
  spent: Usage | null;
  rows: [label: string, value: string][];
  warnings: string[];
  problem: { message: string; next: string } | null;
  /** The repository's settings that need the person's consent first. */
  untrusted: string[];
}

async function preview(context: ActionContext, changes: Changes): Promise<StartPreview> {
  const [before, { options, continues }] = await Promise.all([
    optionsLikeLast(context, {}),
    optionsLikeLast(context, optionChanges(changes)),
  ]);
  const spent = (continues && lastRun(context.checkout)?.snapshot.state.usage) || null;
  const form = {
    values: valuesOf(before.options),
    spent,
    rows: [],
    warnings: [],
    problem: null,
    untrusted: [],
  };
  try {
    const ready = await preflight(options);
    const rows = preflightRows(ready).flatMap(([label, value]): StartPreview['rows'] =>
      value ? [[label, value]] : [],
    );
    return { ...form, rows, warnings: ready.warnings };
  } catch (error) {
    if (error instanceof UntrustedSettingsError)
      return { ...form, untrusted: describeSettings(await untrustedSettings(context.cwd)) };
    if (!(error instanceof UserError)) throw error;
    return { ...form, problem: { message: error.message, next: error.next } };
  }
}

export const previewStart = action('Shows what a run would do. It changes nothing.', changesShape, preview);

export const startWithForm = action(
  'Starts a run with changed options.',
  changesShape,
  async (context, changes) => {
    const { joined } = await startLikeLast(context, optionChanges(changes));
    return joined
      ? 'A run is already in progress, and keeps its own agent and checks.'
      : 'The run has started.';
  },
);
