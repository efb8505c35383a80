// The caller of an action may be a chat agent. It can choose among the agents that the user has set up, and
// cannot name a command, an endpoint or a sandbox mode.
import * as z from 'zod';
import { PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import type { AgentOptions } from '../pipeline/single-phase.ts';

export const agentChoice = {
  // An editor's chat has no sandbox and no budget, and could review its own work.
  provider: z
    .enum(PROVIDER_NAMES)
    .exclude(['ide'])
    .optional()
    .describe("The agent. It must be installed or set up already. By default the last run's"),
  model: z
    .string()
    .regex(/^\w[\w.:/@[\]-]{0,199}$/, 'That is not the name of a model')
    // With a model of this vendor, opencode's agent receives GITHUB_TOKEN.
    .refine((name) => !name.startsWith('github-copilot/'), 'Only a person can choose a github-copilot model')
    .optional()
    .describe("The model, instead of the provider's default"),
};

/** The options that choose the asked agent. Whatever they leave out comes from the last run. */
export function chosenAgent(
  last: Pick<RunSpec, 'options' | 'providers'> | null | undefined,
  { provider, model }: Pick<AgentOptions, 'provider' | 'model'>,
): Pick<AgentOptions, 'provider' | 'model' | 'agentCommand'> {
  if (!last || provider === undefined) return { provider, model };
  const { options, providers } = last;
  if (provider === providers[0].name)
    return { provider, model: model ?? options.model, agentCommand: options.agentCommand };
  const loosened = options.bypassPermissions
    ? '--bypass-permissions'
    : options.sandbox === 'off' && '--sandbox off';
  if (loosened)
    throw new UserError(
      `The last run had ${loosened}, which a person allowed for ${providers[0].name} and not for ${provider}.`,
      `Leave out the provider, or have a person run \`ralph run --provider ${provider}\`.`,
    );
  return { provider, model };
}
