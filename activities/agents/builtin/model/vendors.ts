import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { ProviderSpec } from '../../../../domain/run/spec.ts';
import { fetchWithProxy as fetch } from '../../../../workspace/network/fetch.ts';

export interface ModelEndpoint {
  model: LanguageModelV3;
  options: SharedV3ProviderOptions;
}

interface ConnectOptions extends Omit<ProviderSpec, 'model'> {
  model: string;
  key: string | undefined;
  /** Tells the vendor which requests share a prefix, for prompt caching. */
  conversationId: string;
}

interface Vendor {
  /**
   * The effort for a reasoning pass. Only the effort changes, because some vendors forbid turning thinking on
   * or off between tool calls.
   */
  highestEffort: string;
  connect(options: ConnectOptions): Promise<ModelEndpoint>;
}

/** OpenAI's models that refuse tools in the Chat Completions API: the Codex models, and GPT-5.5 and later. */
const RESPONSES_ONLY = /^gpt-(?:5\.(?:[5-9]|\d\d)|[6-9]|.*codex)/i;

const VENDORS: Record<string, Vendor> = {
  deepseek: {
    highestEffort: 'max',
    async connect({ model, baseUrl, key, effort }) {
      const { createDeepSeek } = await import('@ai-sdk/deepseek');
      return {
        model: createDeepSeek({ apiKey: key ?? '', baseURL: baseUrl ?? undefined, fetch })(model),
        options: { deepseek: { reasoningEffort: effort ?? undefined } },
      };
    },
  },
  anthropic: {
    highestEffort: 'max',
    async connect({ model, baseUrl, key, effort }) {
      const { createAnthropic } = await import('@ai-sdk/anthropic');
      // Anthropic's own clients take a base URL without `/v1`, so accept both forms.
      const baseURL = `${(baseUrl ?? 'https://api.anthropic.com').replace(/(?:\/v1)?\/*$/, '')}/v1`;
      return {
        model: createAnthropic({ apiKey: key ?? '', baseURL, fetch })(model),
        options: { anthropic: { effort: effort ?? undefined } },
      };
    },
  },
  openai: {
    highestEffort: 'high',
    async connect({ model, baseUrl, mode, key, effort, conversationId }): Promise<ModelEndpoint> {
      const reasoningEffort = effort ?? undefined;
      if (baseUrl && mode !== 'responses') {
        const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
        const provider = createOpenAICompatible({
          name: 'own',
          baseURL: baseUrl,
          apiKey: key,
          includeUsage: true,
          fetch,
        });
        return { model: provider(model), options: { own: { reasoningEffort } } };
      }
      const { createOpenAI } = await import('@ai-sdk/openai');
      const baseURL = baseUrl ?? 'https://api.openai.com/v1';
      return {
        model: createOpenAI({ apiKey: key ?? '', baseURL, fetch }).responses(model),
        // With `store: false` OpenAI keeps nothing, and returns the reasoning encrypted for ralph to send
        // back.
        options: { openai: { store: false, reasoningEffort, promptCacheKey: conversationId } },
      };
    },
  },
  'azure-foundry': {
    highestEffort: 'high',
    async connect({
      model,
      baseUrl,
      apiVersion,
      mode,
      apiKey,
      key = '',
      effort,
      conversationId,
    }): Promise<ModelEndpoint> {
      const { createAzure } = await import('@ai-sdk/azure');
      // The Azure portal shows a resource's URL with several different suffixes, so strip them.
      const resource = (baseUrl ?? '').replace(/\/openai(?:\/.*)?$|\/+$/, '');
      const usesResponses = mode === 'responses' || RESPONSES_ONLY.test(model);
      const provider = createAzure({
        fetch,
        ...(apiKey === 'azure' ? { tokenProvider: async () => key } : { apiKey: key }),
        ...(apiVersion && !usesResponses
          ? { baseURL: `${resource}/openai`, apiVersion, useDeploymentBasedUrls: true }
          : { baseURL: `${resource}/openai/v1` }),
      });
      const reasoningEffort = effort ?? undefined;
      if (!usesResponses) return { model: provider.chat(model), options: { openai: { reasoningEffort } } };
      // The SDK recognises a reasoning model by its name, but a deployment can have any name.
      const forceReasoning = effort ? true : undefined;
      return {
        model: provider.responses(model),
        options: { azure: { store: false, reasoningEffort, forceReasoning, promptCacheKey: conversationId } },
      };
    },
  },
};

export function connect(
  provider: ProviderSpec,
  key: string | undefined,
  conversationId: string,
  reasoning: boolean,
): Promise<ModelEndpoint> {
  const vendor = VENDORS[provider.name];
  if (!vendor) throw new Error(`${provider.name} is not a model API.`);
  return vendor.connect({
    ...provider,
    key,
    conversationId,
    model: ((reasoning && provider.reasoningModel) || provider.model) ?? '',
    effort: reasoning ? vendor.highestEffort : provider.effort,
  });
}
