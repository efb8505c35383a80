import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { PROVIDER_NAMES } from '../../../domain/agent/provider.ts';
import { providerSchema } from '../../../domain/run/spec.ts';
import { addUsage, NO_USAGE, type Usage } from '../../../domain/run/spending/usage.ts';
import { JsonFile } from '../../../workspace/files.ts';
import { type EventSink, TranscriptFollower } from './follower.ts';
import { type PricedProvider, pricedReader } from './priced-reader.ts';
import { sessionFile } from './session-file.ts';

export const TRANSCRIPT = 'transcript.log';
export const PROMPT = 'prompt.md';
export const INVOCATION = 'invocation.json';
export const NO_SINK = { taskId: '', sequence: 0, cwd: '', append: (): void => {} };

/** The file names of the transcripts of the agents that ran in this folder before the latest one. */
export function earlierTranscripts(folder: string): string[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => /^transcript-\d+\.log$/.test(name))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));
}

/**
 * Renames the current transcript, so that an agent that restarts after an outage or a reboot gets a new file.
 */
export function rotateTranscript(folder: string): void {
  const current = join(folder, TRANSCRIPT);
  if (!existsSync(current)) return;
  const earlier = join(folder, `transcript-${earlierTranscripts(folder).length + 1}.log`);
  if (existsSync(sessionFile(current).path)) renameSync(sessionFile(current).path, sessionFile(earlier).path);
  renameSync(current, earlier);
}

/** Release 0.1.0 recorded no `baseUrl` and no `price`. */
const invocationSchema = z.object({
  provider: z.enum(PROVIDER_NAMES),
  model: providerSchema.shape.model.default(null),
  baseUrl: providerSchema.shape.baseUrl.default(null),
  price: providerSchema.shape.price.default(null),
});

/** What one agent has used, and its main model if the provider names it. */
export interface AgentUsage {
  usage: Usage;
  model: string | null;
}

/** What the agent of this folder has used so far. It is read from the transcripts, so it survives a crash. */
export function agentUsageIn(folder: string): AgentUsage {
  const invocation = new JsonFile(join(folder, INVOCATION), invocationSchema).read();
  if (!invocation) return { usage: NO_USAGE, model: null };
  const transcripts = [...earlierTranscripts(folder), TRANSCRIPT];
  return usageOf(folder, { ...invocation, name: invocation.provider }, transcripts);
}

/** The total usage of an attempt or a diagnosis, including its read-only agents. */
export function usageIn(folder: string): Usage {
  const reviews = existsSync(folder)
    ? readdirSync(folder).filter((name) => /^(?:review-\d+|approach|summary|pick)$/.test(name))
    : [];
  return reviews.map((name) => usageIn(join(folder, name))).reduce(addUsage, agentUsageIn(folder).usage);
}

/** Follows a stored transcript, and leaves out the usage from before its session was resumed. */
export function followerOf(
  transcript: string,
  provider: PricedProvider,
  sink: EventSink,
): TranscriptFollower {
  const reader = pricedReader(provider, sessionFile(transcript).read()?.counted);
  return new TranscriptFollower(transcript, reader, sink);
}

export function usageOf(folder: string, provider: PricedProvider, names: readonly string[]): AgentUsage {
  const followers = (provider.name === 'command' ? [] : names).map((name) => {
    const follower = followerOf(join(folder, name), provider, NO_SINK);
    follower.close(null);
    return follower;
  });
  return {
    usage: followers.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    model: followers.findLast(({ model }) => model)?.model ?? null,
  };
}
