import * as z from 'zod';
import type { AgentEvent } from '../../../domain/agent/provider.ts';
import type { ProviderSpec } from '../../../domain/run/spec.ts';
import { addUsage, type ModelTokens, NO_USAGE } from '../../../domain/run/spending/usage.ts';
import type { LoginKind } from '../../../workspace/sandbox/logins.ts';
import type { StateFolder } from '../../../workspace/sandbox/state-folder.ts';

/** Converts one session's output to events. It never throws; unrecognised lines yield no events. */
export interface OutputReader {
  line(line: string): AgentEvent[];
  /** Reads a line of stderr, for a CLI that reports its retries only there. */
  errorLine?(line: string): AgentEvent[];
  /** The closing events of a process that has exited. */
  exit(exitCode: number): AgentEvent[];
}

export interface InvocationOptions {
  /**
   * False for every role but the builder. Such an agent must not load the project's instruction files or agent
   * settings, because a builder can edit them.
   */
  builds: boolean;
  /** The agent can neither write files nor run commands that do. */
  readOnly: boolean;
  /** The form of the answer, for a CLI that has structured output. */
  answerSchema?: z.ZodType;
  /** The agent may search the web and fetch from skills.sh. */
  web?: boolean;
  maxCostUsd: number | null;
  /** The agent runs in ralph's sandbox, where it cannot start a sandbox of its own. */
  confined: boolean;
  cwd: string;
  /** A folder outside the worktree that the agent may write to. */
  scratch: string;
  /** The id of the session to continue. */
  resume?: string | null;
  /** The id for a new session, for a CLI that leaves the choice to ralph. */
  newSession?: string | null;
}

export interface Invocation {
  argv: string[];
  /** These variables are recorded on disk, so they must not include a key. */
  env: Record<string, string>;
  /** Files to write before the agent starts, keyed by path. */
  files?: Record<string, string>;
  /** Folders to create if they are missing. */
  folders?: string[];
  /** Symbolic links to make, each with its target. */
  links?: Record<string, string>;
}

/** An agent CLI that ralph supports directly. */
export interface AgentProgram {
  name: string;
  install: string;
  /** The version that the contract tests run. */
  tested: string;
  /** The folders that the CLI writes to. */
  state(env: NodeJS.ProcessEnv): StateFolder[];
  /** Folders among the CLI's state from which the user's own sessions in this checkout take instructions. */
  memory?(env: NodeJS.ProcessEnv, checkout: string): string[];
  /** The files that hold the CLI's logins. Relative paths are relative to the user's home. */
  logins(env: NodeJS.ProcessEnv): string[];
  /** The user's other logins that the CLI needs, judging by its settings and the environment. */
  needs(spec: ProviderSpec, checkout: string): LoginKind[];
}

/** The defaults for a vendor's API. */
export interface ApiDefaults {
  model: string | null;
  /** The smallest context size among the vendor's current models. */
  contextTokens: number;
}

/** Everything that differs between agents. An agent program receives its prompt on stdin. */
export interface Provider {
  /** Null if the user supplies the command, or if no program is run. */
  program: AgentProgram | null;
  /** Set only for the built-in agent. The built-in agent and the editor provider have no `invoke`. */
  api?: ApiDefaults;
  /** Which usage figures the agent reports. ralph estimates the cost of tokens that come without one. */
  reports: { tokens: boolean; cost: boolean };
  /** The model that the CLI uses if ralph names none. Only for a CLI whose output does not name its model. */
  defaultModel?(): string;
  /** Names that stand for a model which the CLI chooses, and then names in its output. */
  modelAliases?: RegExp;
  /** Whether the agent accepts a reasoning effort and a turn limit. */
  offers: { effort: boolean; turns: boolean };
  /** The environment variables that hold the agent's keys. A configured `api_key` is passed in the first. */
  keys(spec: Pick<ProviderSpec, 'model' | 'baseUrl' | 'apiKey'>): string[];
  /**
   * Project files from which the agent takes instructions and that no flag can disable. They are removed from
   * a reviewer's copy of the work.
   */
  instructionFiles?: string[];
  /**
   * Set if the CLI can resume an interrupted session. `idField` is the JSON field of its output that first names
   * the session, or null if ralph must choose the id.
   */
  sessions?: { idField: string | null };
  invoke?(spec: ProviderSpec, options: InvocationOptions): Invocation;
  reader(): OutputReader;
}

/** Schemas that fall back to a default, because a CLI's output fields change between versions. */
export const lenient = {
  text: z.string().catch(''),
  count: z.number().catch(0),
  status: z.number().nullable().catch(null),
};

export function parseJsonLine<Value>(schema: z.ZodType<Value>, line: string): Value | undefined {
  if (!line.startsWith('{')) return undefined;
  try {
    return schema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}

/** The usage event for a session's tokens so far, from a provider that reports no cost with them. */
export function tokensEvent(models: ModelTokens[], { wholeSession = false } = {}): AgentEvent {
  const usages = models.map(({ inputTokens, outputTokens }) => ({
    inputTokens,
    outputTokens,
    costUsd: null,
  }));
  return { type: 'usage', usage: usages.reduce(addUsage, NO_USAGE), models, wholeSession };
}

/** Returns a flag and its value as arguments, or nothing if the value is unset. */
export function option(flag: string, value: string | number | null | undefined): string[] {
  return !value ? [] : [flag, String(value)];
}

/** Converts a schema to JSON Schema, without the `$schema` key that some vendors refuse. */
export function jsonSchemaText(schema: z.ZodType, options: z.core.ToJSONSchemaParams): string {
  const { $schema, ...converted } = z.toJSONSchema(schema, { target: 'draft-7', ...options });
  return JSON.stringify(converted);
}
