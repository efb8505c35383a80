// The variables from which opencode reads each vendor's key, as in its catalogue of models. The vendor is the part
// of a model's name before the slash.

/** Without a model, opencode's own settings may choose any vendor, so the agent gets all of these keys. */
const USUAL_VENDORS: Record<string, string[]> = {
  opencode: ['OPENCODE_API_KEY'],
  anthropic: ['ANTHROPIC_API_KEY'],
  openai: ['OPENAI_API_KEY'],
  google: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  deepseek: ['DEEPSEEK_API_KEY'],
  openrouter: ['OPENROUTER_API_KEY'],
  azure: ['AZURE_API_KEY'],
};

/** Vendors whose variable is not their name followed by `_API_KEY`. */
const OTHER_VENDORS: [vendor: RegExp, variable: string][] = [
  [/^opencode-go$/, 'OPENCODE_API_KEY'],
  [/^github-copilot$/, 'GITHUB_TOKEN'],
  [/^gitlab$/, 'GITLAB_TOKEN'],
  [/^amazon-bedrock$/, 'AWS_BEARER_TOKEN_BEDROCK'],
  [/^alibaba(?:-cn)?$/, 'DASHSCOPE_API_KEY'],
  [/^fireworks-ai$/, 'FIREWORKS_API_KEY'],
  [/^huggingface$/, 'HF_TOKEN'],
  [/^kimi-code-plan-/, 'KIMI_API_KEY'],
  [/^minimax-/, 'MINIMAX_API_KEY'],
  [/^moonshotai/, 'MOONSHOT_API_KEY'],
  [/^ollama-cloud$/, 'OLLAMA_API_KEY'],
  [/^togetherai$/, 'TOGETHER_API_KEY'],
  [/^vercel$/, 'AI_GATEWAY_API_KEY'],
  [/^(?:zai|zhipuai)(?:-coding-plan)?$/, 'ZHIPU_API_KEY'],
];

export function opencodeKeys(vendor: string | undefined): string[] {
  if (!vendor) return Object.values(USUAL_VENDORS).flat();
  const other = OTHER_VENDORS.find(([pattern]) => pattern.test(vendor))?.[1];
  return USUAL_VENDORS[vendor] ?? [other ?? `${vendor.toUpperCase().replace(/\W/g, '_')}_API_KEY`];
}
