import type { ConversationSpec } from '../../../domain/agent/conversation/spec.ts';
import { filesIn } from '../../../workspace/git/project-files.ts';
import { detectBuild, detectCheck } from '../../../workspace/toolchains/detect.ts';

/**
 * Returns the configured checks, or else detects them from the current files, so that a new project has a
 * check as soon as it has a test.
 */
export async function checksOf({
  checks,
  project,
}: Pick<ConversationSpec, 'checks' | 'project'>): Promise<string[]> {
  return checks ?? [await detectCheck(filesIn(project), '')].filter((check) => check !== null);
}

export async function buildOf({ build, project }: ConversationSpec): Promise<string | null> {
  return build ?? detectBuild(filesIn(project), '');
}
