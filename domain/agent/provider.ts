import type { Usage } from '../run/usage.ts';

export const PROVIDER_NAMES = [
  'claude',
  'codex',
  'gemini',
  'opencode',
  'copilot',
  'copilot-foundry',
  'deepseek',
  'anthropic',
  'openai',
  'azure-foundry',
  'acp',
  'command',
  'ide',
] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export type ToolKind = 'read' | 'write' | 'bash' | 'other';

/** Each prompt template, and the role of the agent that gets it. Only a builder may write. */
export const TEMPLATES = {
  build: 'build',
  diagnose: 'diagnose',
  review: 'review',
  approach: 'plan',
  summary: 'summarize',
  interview: 'plan',
  research: 'research',
  plan: 'plan',
  analyze: 'analyze',
  'branch-review': 'review',
} as const;
export type Template = keyof typeof TEMPLATES;
export type Role = (typeof TEMPLATES)[Template];

/** The provider turned the work away, and waiting cures it. */
export interface Busy {
  kind: 'busy';
  cause: 'limit' | 'outage';
  reason: string;
  /** The reset time, if one was stated. */
  retryAt: number | null;
}

/** A bad key, no credit, an unknown model or a missing program: only a person cures it. */
export interface Unusable {
  kind: 'unusable';
  reason: string;
  remedy: string;
}

/** How an agent's session ended, by its own structured account or its exit status. */
export type AgentOutcome =
  | { kind: 'finished' }
  | { kind: 'failed'; reason: string }
  /** It was ended because the run's budget was spent. */
  | { kind: 'over_budget' }
  | Busy
  | Unusable;

/** What every provider's output is turned into. */
export type AgentEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; tool: ToolKind; name: string; target: string }
  | { type: 'denied'; action: string }
  /** The CLI is retrying a request by itself, and some never give up. */
  | { type: 'retrying'; outcome: Busy }
  /** The session's totals so far. */
  | { type: 'usage'; usage: Usage }
  | { type: 'outcome'; outcome: AgentOutcome; answer: string };
