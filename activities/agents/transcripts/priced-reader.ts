import type { AgentEvent } from '../../../domain/agent/provider.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { addUsage, isUnknown, NO_TOKENS, NO_USAGE, usageSince } from '../../../domain/run/spending/usage.ts';
import { type Pricing, priced } from '../prices.ts';
import { PROVIDERS } from '../providers/index.ts';
import type { OutputReader } from '../providers/provider.ts';

export type PricedProvider = Pricing & Pick<ProviderSpec, 'name'>;

/** The model that the settings name or, for a CLI that never says which it used, the one that it chooses. */
export function modelOf({ name, model }: Pick<ProviderSpec, 'name' | 'model'>): string | null {
  return model ?? PROVIDERS[name].defaultModel?.() ?? null;
}

/**
 * A provider's reader, with an estimated cost in each usage event to which the provider gives none. `counted` is
 * what the session had used before it was resumed, which the events leave out.
 */
export function pricedReader(provider: PricedProvider, counted = NO_USAGE): OutputReader {
  const reader = PROVIDERS[provider.name].reader();
  const pricing = { ...provider, model: modelOf(provider) };
  const withCost = (event: AgentEvent): AgentEvent => {
    if (event.type !== 'usage' || event.usage.costUsd !== null) return event;
    const { usage, models = [{ ...NO_TOKENS, ...usage, model: null }] } = event;
    const estimate = models.map((tokens) => priced(pricing, tokens)).reduce(addUsage, NO_USAGE);
    return estimate.costUsd === null ? event : { ...event, usage: estimate };
  };
  let sinceResuming = NO_USAGE;
  const withoutCounted = (event: AgentEvent): AgentEvent => {
    if (event.type !== 'usage' || isUnknown(counted)) return event;
    sinceResuming = event.wholeSession ? usageSince(counted, event.usage, sinceResuming) : event.usage;
    return { ...event, usage: sinceResuming };
  };
  return {
    line: (line) => reader.line(line).map(withCost).map(withoutCounted),
    errorLine: reader.errorLine?.bind(reader),
    exit: (exitCode) => reader.exit(exitCode),
  };
}
