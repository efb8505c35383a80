// Prices tokens for the providers that report no cost. The table is bundled, and is never downloaded.
import { calcPrice, type ModelPrice } from '@pydantic/genai-prices';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import type { ModelTokens, Usage } from '../../domain/run/spending/usage.ts';

export type Pricing = Pick<ProviderSpec, 'model' | 'baseUrl' | 'price'>;

/** US dollars per million tokens. */
interface Rates {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** A CLI's default model must have a price. While the table lacks it, it is priced as its predecessor. */
const PREDECESSORS = new Map([['gpt-6.3-astra', 'gpt-6-astra']]);

/** Looks for the model at the endpoint's vendor, and then at the model's maker. */
function listedPrice(model: string, baseUrl: string | null): ModelPrice | undefined {
  // opencode and gateways put the vendor before the model's name.
  const bare = model.slice(model.lastIndexOf('/') + 1);
  const listed = (baseUrl && calcPrice({}, model, { providerApiUrl: baseUrl })) || calcPrice({}, bare);
  const predecessor = PREDECESSORS.get(bare);
  return listed?.model_price ?? (predecessor ? listedPrice(predecessor, null) : undefined);
}

function ratesOf({ model, baseUrl, price }: Pricing, promptTokens: number): Rates | undefined {
  if (price) return { ...price, cacheRead: price.cached ?? price.input, cacheWrite: price.input };
  const listed = model ? listedPrice(model, baseUrl) : undefined;
  const rate = (key: string): number | undefined => {
    const value = listed?.[key];
    if (typeof value !== 'object') return value;
    return value.tiers.findLast(({ start }) => promptTokens > start)?.price ?? value.base;
  };
  const [input, output] = [rate('input_mtok'), rate('output_mtok')];
  if (input === undefined || output === undefined) return undefined;
  return {
    input,
    output,
    cacheRead: rate('cache_read_mtok') ?? input,
    cacheWrite: rate('cache_write_mtok') ?? input,
  };
}

export const hasPrice = (pricing: Pricing): boolean => ratesOf(pricing, 0) !== undefined;

/**
 * The tokens with their estimated cost, or with no cost if the model has no price. Some models cost more for a
 * long prompt. A session's totals do not show how long each prompt was, so that rate applies only to `oneRequest`.
 */
export function priced(pricing: Pricing, tokens: ModelTokens, { oneRequest = false } = {}): Usage {
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = tokens;
  const rates = ratesOf({ ...pricing, model: tokens.model ?? pricing.model }, oneRequest ? inputTokens : 0);
  if (!rates || inputTokens + outputTokens === 0) return { inputTokens, outputTokens, costUsd: null };
  const perMillion =
    Math.max(inputTokens - cacheReadTokens - cacheWriteTokens, 0) * rates.input +
    cacheReadTokens * rates.cacheRead +
    cacheWriteTokens * rates.cacheWrite +
    outputTokens * rates.output;
  return { inputTokens, outputTokens, costUsd: perMillion / 1e6, estimated: true };
}
