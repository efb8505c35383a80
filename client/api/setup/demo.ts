import { cpSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { RunOptions } from '../../../domain/run/spec.ts';
import { shellQuote } from '../../../domain/text.ts';
import { packageFile } from '../../../workspace/files.ts';
import { Git } from '../../../workspace/git/git.ts';

/** Lets the demo work for a user who has no git identity, or whose signing key asks for confirmation. */
const GIT_CONFIG = {
  'user.name': 'ralph demo',
  'user.email': 'demo@example.invalid',
  'commit.gpgSign': 'false',
  'core.hooksPath': '/dev/null',
};

/** Makes a scratch project, and returns the options that run a pipeline on it with the scripted agent. */
export async function createDemo(): Promise<RunOptions> {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'ralph-demo-')));
  cpSync(packageFile('demo/project'), cwd, { recursive: true });
  const git = new Git(cwd);
  await git.run(['init', '--quiet', '--initial-branch=main']);
  for (const [key, value] of Object.entries(GIT_CONFIG)) await git.run(['config', key, value]);
  await git.run(['add', '--all', '--force']);
  await git.run(['commit', '--quiet', '--message', 'Start the shopping cart']);
  const agentCommand = [process.execPath, packageFile('demo/agent.js')].map(shellQuote).join(' ');
  const title = 'A shopping cart that prints a receipt';
  const job = { kind: 'pipeline' as const, title, objective: title };
  return {
    cwd,
    job,
    branch: 'ralph/cart',
    autonomous: true,
    agentCommand,
    verify: 'npm test',
    maxAttempts: 3,
  };
}
