import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/sandbox.js';

const RELEASE = process.env.RALPH_RELEASE ?? '';
const commandIn = (folder) => ({ command: [process.execPath, join(folder, 'dist/ralph.js')] });

/** The options that make a sandbox run the released ralph. */
export const OLD = commandIn(RELEASE);

/** Installs the release in the sandbox. `upgrade` then swaps the folder for this version's, as npm does. */
export function installRelease(sandbox) {
  const folder = join(sandbox.dir, 'installed');
  const copy = (from, to) => {
    for (const name of ['package.json', 'dist', 'prompts', 'docs'])
      cpSync(join(from, name), join(to, name), { recursive: true });
  };
  copy(RELEASE, folder);
  const upgrade = () => {
    copy(ROOT, `${folder}.new`);
    renameSync(folder, `${folder}.old`);
    renameSync(`${folder}.new`, folder);
    rmSync(`${folder}.old`, { recursive: true });
  };
  return { installed: commandIn(folder), upgrade };
}

/** The statuses of the workflows whose id starts with this one, as sorted lines of TYPE STATUS. */
export async function workflowsOf(sandbox, workflowId) {
  const { address } = await sandbox.engine();
  const listed = await sandbox.temporal('workflow', 'list', '--address', address, '--output', 'json');
  return JSON.parse(listed)
    .filter(({ execution }) => execution.workflowId.startsWith(workflowId))
    .map(({ type, status }) => `${type.name} ${status.split('_').at(-1).toLowerCase()}`)
    .sort();
}
