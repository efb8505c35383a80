import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import type { Learning } from '../../domain/attempt/memory.ts';
import { oneLine, slug } from '../../domain/text.ts';
import { digest } from './digest.ts';
import { readEnds } from './run-files/logs.ts';

export const LEARNINGS = '.ralph/learnings';
const MAX_FILES = 1000;

const line = z.string().transform((text) => oneLine(text, 600));
/** Ralphie's front matter. */
const frontMatter = z.object({
  problem: line,
  solution: line,
  'root-cause': line.catch(''),
  tags: z.array(z.coerce.string()).catch([]),
});

/** Lists the folders that hold learnings: each project's, then the global folder in ralph's home. */
export function learningFolders(projects: readonly string[], home: string): string[] {
  return [
    ...projects.flatMap((dir) => [join(dir, LEARNINGS), join(dir, '.ralphie/learnings')]),
    join(home, 'learnings'),
  ];
}

function readYaml(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error' });
  } catch {
    return undefined;
  }
}

type Fields = z.infer<typeof frontMatter> | undefined;
/** The front matter that the last call parsed. A worker reads the same files for every prompt. */
let lastParsed = new Map<string, Fields>();

/**
 * Reads all learnings. If two folders have a file of the same name, the first folder wins. Files without
 * valid front matter are skipped.
 */
export function readLearnings(folders: readonly string[]): Learning[] {
  const files = new Map<string, string>();
  for (const folder of folders.filter(existsSync).toReversed()) {
    const paths = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile() && entry.name.endsWith('.md'),
    );
    for (const { parentPath, name } of paths)
      files.set(relative(folder, join(parentPath, name)), join(parentPath, name));
  }
  const known = lastParsed;
  lastParsed = new Map();
  return [...files.values()].slice(0, MAX_FILES).flatMap((path) => {
    const [, yaml = ''] =
      /^\uFEFF?\s*---\r?\n([\s\S]*?)\r?\n---/.exec(readEnds(path, 16 << 10).toString()) ?? [];
    const fields = known.get(yaml) ?? frontMatter.safeParse(readYaml(yaml)).data;
    lastParsed.set(yaml, fields);
    return fields
      ? {
          path,
          problem: fields.problem,
          cause: fields['root-cause'],
          fix: fields.solution,
          tags: fields.tags,
        }
      : [];
  });
}

/**
 * Formats a learning in Ralphie's format. The file name is derived from the problem, so the same problem is
 * stored only once.
 */
export function learningFile({ problem, cause, fix, tags }: Omit<Learning, 'path'>): {
  name: string;
  text: string;
} {
  const fields = { problem, ...(cause && { 'root-cause': cause }), solution: fix, tags };
  // The file is committed, and Prettier would change its quotes or wrap its lines.
  const lines = Object.entries(fields).map(
    ([key, value]) => `# prettier-ignore\n${key}: ${JSON.stringify(value)}`,
  );
  return {
    name: `${slug(problem.toLowerCase(), 50)}-${digest(problem, 6)}.md`,
    text: ['---', ...lines, '---', ''].join('\n'),
  };
}
