import type { Usage } from './usage.ts';

export const PROVIDER_NAMES = ['claude', 'codex', 'command'] as const;
export type ProviderName = (typeof PROVIDER_NAMES)[number];

export type ToolKind = 'read' | 'write' | 'bash' | 'other';

/** How an agent's session ended, by its own structured account or its exit status. */
export type AgentOutcome =
  | { kind: 'finished' }
  | { kind: 'failed'; reason: string }
  /** A usage limit or an outage: waiting cures it. */
  | { kind: 'busy'; reason: string; retryAt: number | null }
  /** A bad key, no credit, an unknown model or a missing program: only a person cures it. */
  | { kind: 'unusable'; reason: string; remedy: string };

/** What every provider's output is turned into. */
export type AgentEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; tool: ToolKind; name: string; target: string }
  | { type: 'denied'; action: string }
  /** The session's totals so far. */
  | { type: 'usage'; usage: Usage }
  | { type: 'outcome'; outcome: AgentOutcome; answer: string };
