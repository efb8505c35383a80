import { existsSync, rmSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { SandboxPolicy } from '../../domain/agent/conversation/spec.ts';
import { shellQuote } from '../../domain/text.ts';
import { replaceFile } from '../../workspace/files.ts';
import { type ConfigEntry, formatConfig } from '../../workspace/git/config.ts';
import { wordsOf } from '../../workspace/git/hooks.ts';
import { writeConfiningScript } from './confining-script.ts';

/**
 * Writes git settings to `file` that confine those of the user's filters that run one of the project's own files.
 * Git runs a filter when ralph stages or delivers an agent's work, and the agent may have changed that file. Filters
 * such as LFS's are installed programs that need the user's login, so they are left alone.
 */
export function confineFilters(config: readonly ConfigEntry[], policy: SandboxPolicy, file: string): void {
  const isProjectFile = (word: string): boolean =>
    /[./]\w/.test(word) && !isAbsolute(word) && existsSync(join(policy.checkout, word));
  const filters = config.filter(
    ({ key, value }) =>
      /^filter\..*\.(?:clean|smudge|process)$/.test(key) && wordsOf(value).some(isProjectFile),
  );
  if (filters.length === 0) {
    rmSync(file, { force: true });
    return;
  }
  const confined = writeConfiningScript(`${file}.sh`, policy);
  // Git replaces %f with a quoted file name, so that must stay outside the quotes. A `process` filter has no %f.
  const wrapped = filters.map(({ key, value }) => ({
    key,
    value: `${confined} /bin/sh -c ${shellQuote(value.replaceAll('%f', '"$1"'))} filter %f`,
  }));
  replaceFile(file, formatConfig(wrapped));
}
