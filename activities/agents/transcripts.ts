import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { PROVIDER_NAMES, type ProviderName } from '../../domain/agent/provider.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/run/usage.ts';
import { JsonFile } from '../../workspace/files.ts';
import { PROVIDERS } from './providers/index.ts';
import { TranscriptFollower } from './transcript-follower.ts';

export const TRANSCRIPT = 'transcript.log';
export const PROMPT = 'prompt.md';
export const INVOCATION = 'invocation.json';
export const NO_SINK = { taskId: '', sequence: 0, cwd: '', append: (): void => {} };

/** The file names of the transcripts of the agents that ran in this folder before the latest one. */
export function earlierTranscripts(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((name) => /^transcript-\d+\.log$/.test(name)) : [];
}

/**
 * Renames the current transcript, so that an agent that restarts after an outage or a reboot gets a new file.
 */
export function rotateTranscript(folder: string): void {
  if (!existsSync(join(folder, TRANSCRIPT))) return;
  renameSync(
    join(folder, TRANSCRIPT),
    join(folder, `transcript-${earlierTranscripts(folder).length + 1}.log`),
  );
}

/**
 * The total usage of an attempt or a diagnosis, including its read-only agents. It is read from the
 * transcripts, so it survives a crash.
 */
export function usageIn(folder: string): Usage {
  const provider = new JsonFile(
    join(folder, INVOCATION),
    z.object({ provider: z.enum(PROVIDER_NAMES) }),
  ).read()?.provider;
  const own = provider ? usageOf(folder, provider, [...earlierTranscripts(folder), TRANSCRIPT]) : NO_USAGE;
  const reviews = existsSync(folder)
    ? readdirSync(folder).filter((name) => /^(?:review-\d+|approach|summary)$/.test(name))
    : [];
  return reviews.map((name) => usageIn(join(folder, name))).reduce(addUsage, own);
}

export function usageOf(folder: string, provider: ProviderName, names: readonly string[]): Usage {
  if (provider === 'command') return NO_USAGE;
  return names.reduce((sum, name) => {
    const follower = new TranscriptFollower(join(folder, name), PROVIDERS[provider].reader(), NO_SINK);
    follower.close(null);
    return addUsage(sum, follower.usage);
  }, NO_USAGE);
}
