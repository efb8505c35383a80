import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import type { AgentOutcome, Role } from '../../domain/agent/provider.ts';
import type { AgentInput, ToolStats } from '../../domain/attempt/attempt.ts';
import { withoutCredentials } from '../../domain/config/endpoints.ts';
import type { ProviderSpec } from '../../domain/run/spec.ts';
import type { Usage } from '../../domain/run/spending/usage.ts';
import { replaceFile } from '../../workspace/files.ts';
import { mask } from '../../workspace/secrets/mask.ts';
import type { ArtifactLocation } from '../checks/project-command.ts';
import type { SlotContext } from '../context.ts';

import type { Prompt } from './prompts/template.ts';
import { PROVIDERS } from './providers/index.ts';
import { INVOCATION, PROMPT } from './transcripts/files.ts';
import type { SessionRecord } from './transcripts/session-file.ts';
import { recordSession } from './transcripts/sessions.ts';

export interface AgentAssignment {
  role: Role;
  input: AgentInput;
  location: ArtifactLocation;
  /** `findings` are what a builder had said and done in this attempt before it was interrupted. */
  prompt(findings: string[]): Promise<Prompt>;
  /** Provider settings for this agent, such as a crew's or a tier's. They take precedence over the run's. */
  preferred?: ProviderSpec | null;
  web?: boolean;
  /** The form of the JSON object that ends the answer, for a provider that has structured output. */
  answerSchema?: z.ZodType;
  /** Lets an agent other than a builder run commands and write to its temporary worktree. Needs the sandbox. */
  runsCommands?: boolean;
}

export interface AgentRunResult {
  answer: string;
  /** The agent ended with an answer and reported no failure. */
  completed: boolean;
  usage: Usage;
  /** The model that did most of the work, if the provider names it. */
  model?: string | null;
  stats: ToolStats;
  /** `changedFiles` shows that the agent did start, even if it printed nothing. */
  outcome(changedFiles: boolean): AgentOutcome;
}

/**
 * Prepares the slot for an agent that is about to start, and records its prompt and invocation. Returns the
 * prompt.
 */
export async function prepareForAgent(
  { run, slot }: SlotContext,
  { role, input, location, prompt }: AgentAssignment,
  chosen: ProviderSpec,
  {
    key,
    argv,
    env,
    session,
  }: { key: string; argv: string[]; env: Record<string, string>; session?: SessionRecord | null },
): Promise<Prompt> {
  const { folder } = location;
  const provider = PROVIDERS[chosen.name];
  // After a reboot or an outage, the agent restarts on the files that it left, so they are not restored.
  const { start, agentStarted } = slot.claim;
  if (start && (!agentStarted || !slot.worktree.exists)) await slot.restore(start);
  await slot.worktree.prepareForProcess();
  slot.update({ agentStarted: true });
  slot.pristine = null;
  rmSync(slot.scratch, { recursive: true, force: true });
  mkdirSync(slot.scratch);
  if (role !== 'build') await slot.worktree.deleteNamed(provider.instructionFiles ?? []);
  const made = await prompt(session?.findings ?? []);
  if (session) recordSession(run, input, key, session);
  const { text, assembly } = made;
  replaceFile(join(folder, PROMPT), text);
  const invocation = {
    version: 1,
    role,
    provider: chosen.name,
    model: chosen.model,
    effort: chosen.effort,
    baseUrl: chosen.baseUrl && withoutCredentials(chosen.baseUrl),
    price: chosen.price,
    argv,
    env,
    prompt: assembly,
  };
  replaceFile(join(folder, INVOCATION), mask(`${JSON.stringify(invocation, null, 2)}\n`));
  run.journal.append(key, {
    event: 'step',
    taskId: input.key.taskId,
    label: role === 'review' ? 'the reviewer' : (provider.program?.name ?? 'the agent'),
  });

  return made;
}
