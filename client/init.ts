import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { foldersUp, SETTINGS_FILE } from '../workspace/checkout.ts';
import { Git } from '../workspace/git/git.ts';
import { tellGitOfOurFiles } from '../workspace/mirror/git-rules.ts';
import { DEFAULT_PLAN } from '../workspace/plan/locate.ts';

/** Blocked, so that running a plan nobody has written yet costs nothing. */
const EXAMPLE_TASK = {
  id: 'T1',
  title: 'Say what to build, in one line',
  status: 'blocked',
  blocker: 'This is an example. Rewrite it, and set its status to todo.',
  notes: 'Whatever else the agent needs to know.',
  acceptance: ['Something that is true when the task is done'],
  dependsOn: [],
  validation: '',
};

const STARTERS: Record<string, string> = {
  [DEFAULT_PLAN]: `${JSON.stringify({ version: 2, tasks: [EXAMPLE_TASK] }, null, 2)}\n`,
  '.ralph/prd.md':
    '# Objective\n\n<!-- What the plan as a whole is for. Every prompt includes this file. -->\n',
  '.ralph/progress.md': '# Progress\n\n',
  [SETTINGS_FILE]:
    '# `ralph help settings` lists every setting.\n[defaults]\n# provider = "claude"\n# verify = "npm test"\n# max_attempts = 3\n',
};

export interface Initialised {
  repositoryCreated: boolean;
  created: string[];
  kept: string[];
}

/** Adds what a project lacks. It never changes a file that is there. */
export async function initProject(dir: string): Promise<Initialised> {
  const git = new Git(dir);
  const repositoryCreated = !foldersUp(dir).some((folder) => existsSync(join(folder, '.git')));
  if (repositoryCreated) await git.run(['init', '--quiet']);
  await tellGitOfOurFiles(git);

  const kept = Object.keys(STARTERS).filter((path) => existsSync(join(dir, path)));
  const missing = Object.entries(STARTERS).filter(([path]) => !kept.includes(path));
  for (const [path, text] of missing) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text, { flag: 'wx' });
  }
  return { repositoryCreated, created: missing.map(([path]) => path), kept };
}
