import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import type { ProviderName } from '../../domain/agent.ts';
import { addUsage, NO_USAGE, type Usage } from '../../domain/usage.ts';
import { PROVIDERS } from '../providers/index.ts';
import { Session } from './session.ts';

export const TRANSCRIPT = 'transcript.log';
const UNHEARD = { taskId: '', sequence: 0, cwd: '', tell: (): void => {} };

/** Those of the agents that were started in this folder before the last one. */
export function earlierTranscripts(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((name) => /^transcript-\d+\.log$/.test(name)) : [];
}

/** An agent that is started again, after an outage or a reboot, gets a transcript of its own. */
export function setTranscriptAside(folder: string): void {
  if (!existsSync(join(folder, TRANSCRIPT))) return;
  renameSync(
    join(folder, TRANSCRIPT),
    join(folder, `transcript-${earlierTranscripts(folder).length + 1}.log`),
  );
}

/** What was spent, by the transcripts, which outlast any crash. */
export function usageIn(
  folder: string,
  provider: ProviderName,
  names = [...earlierTranscripts(folder), TRANSCRIPT],
): Usage {
  if (!PROVIDERS[provider].reports.tokens) return NO_USAGE;
  return names.reduce((sum, name) => {
    const session = new Session(join(folder, name), PROVIDERS[provider].reader(), UNHEARD);
    session.close(null);
    return addUsage(sum, session.usage);
  }, NO_USAGE);
}
