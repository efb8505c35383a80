import type { ModelTokens, Usage } from '../run/spending/usage.ts';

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

/**
 * Maps each prompt template to the role of the agent that receives it. Only the files of the `build` role can land.
 */
export const TEMPLATES = {
  build: 'build',
  diagnose: 'diagnose',
  review: 'review',
  regression: 'review',
  pick: 'review',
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

/** The provider refused the work temporarily; retrying later will help. */
export interface Busy {
  kind: 'busy';
  cause: 'limit' | 'outage';
  reason: string;
  /** The reset time, if one was stated. */
  retryAt: number | null;
}

/**
 * The provider cannot work until a person fixes something: a bad key, no credit, an unknown model or a
 * missing program.
 */
export interface Unusable {
  kind: 'unusable';
  reason: string;
  fix: (typeof PROVIDER_FIXES)[number];
  /** More specific advice than `fix` gives, as a sentence. */
  advice?: string;
}

/** What a person must correct. */
export const PROVIDER_FIXES = ['key', 'credit', 'model', 'program'] as const;

/** How an agent's session ended, according to its structured output or its exit status. */
export type AgentOutcome =
  | { kind: 'finished' }
  | { kind: 'failed'; reason: string }
  /** ralph stopped the agent because the run's budget was spent. */
  | { kind: 'over_budget' }
  | Busy
  | Unusable;

/** A command or a subagent that an agent started and did not wait for. */
export interface BackgroundTask {
  kind: 'command' | 'agent';
  description: string;
}

/** An agent's answer. An agent with open background tasks may continue, and give another answer later. */
export interface AgentAnswer {
  outcome: AgentOutcome;
  answer: string;
  openTasks?: BackgroundTask[];
}

/** The common events to which every provider's output is converted. */
export type AgentEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; tool: ToolKind; name: string; target: string }
  | { type: 'denied'; action: string }
  /** The CLI is retrying a request on its own. Some CLIs retry forever. */
  | { type: 'retrying'; outcome: Busy }
  /**
   * The totals so far. `models` divides the tokens as their prices differ. With `wholeSession`, they include what
   * the session had used before it was resumed.
   */
  | { type: 'usage'; usage: Usage; models?: ModelTokens[]; wholeSession?: boolean }
  /** The agent continues after an answer, because a background task has ended. */
  | { type: 'resumed' }
  | ({ type: 'outcome' } & AgentAnswer);
