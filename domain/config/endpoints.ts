import type { ProviderName } from '../agent/provider.ts';

const ANTHROPIC = 'https://api.anthropic.com';
const OPENAI = 'https://api.openai.com';

const VENDOR_ORIGINS: Partial<Record<ProviderName, string>> = {
  claude: ANTHROPIC,
  anthropic: ANTHROPIC,
  codex: OPENAI,
  openai: OPENAI,
  gemini: 'https://generativelanguage.googleapis.com',
  deepseek: 'https://api.deepseek.com',
};

/** Whether a URL is on the server of the provider's own vendor. */
export function isVendorEndpoint(provider: ProviderName, url: string): boolean {
  return URL.canParse(url) && new URL(url).origin === VENDOR_ORIGINS[provider];
}

/** A URL without the parts that can hold a credential: the user name, the password and the query. */
export function withoutCredentials(url: string): string {
  return url.replace(/^(\w+:\/\/)?.*@/s, '$1').replace(/[?#].*/s, '');
}
