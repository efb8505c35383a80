import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ConversationSpec } from '../../../domain/agent/conversation/spec.ts';
import { detectBuild, detectCheck, type ProjectFiles } from '../../../workspace/config/toolchain.ts';

function filesIn(folder: string): ProjectFiles {
  return {
    has: (path) => existsSync(join(folder, path)),
    read: (path) => readFile(join(folder, path), 'utf8'),
  };
}

/** Unless they are fixed, they follow the files, so that a new project gets them with its first test. */
export async function checksOf({
  checks,
  project,
}: Pick<ConversationSpec, 'checks' | 'project'>): Promise<string[]> {
  return checks ?? [await detectCheck(filesIn(project), '')].filter((check) => check !== null);
}

export async function buildOf({ build, project }: ConversationSpec): Promise<string | null> {
  return build ?? detectBuild(filesIn(project), '');
}
