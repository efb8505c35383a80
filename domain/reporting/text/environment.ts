import { listed } from '../../text.ts';
import type { EnvironmentFault } from '../../verification/checks/environment-fault.ts';

/** A hint for a check that fails and does not say why. Empty if there are no such files. */
export function describeUnsharedFiles(envFiles: readonly string[]): string {
  if (envFiles.length === 0) return '';
  return `If the check needs ${listed(envFiles, 3)}, list that in .worktreeinclude, because worktrees have no ignored files.`;
}

/** Completes "The check…" or "The hook…". */
export function describeFault({ kind, name, file }: EnvironmentFault): string {
  switch (kind) {
    case 'timeout':
      return 'does not end within its time limit';
    case 'sandbox':
      return `fails, possibly because ${name}`;
    case 'file':
      return `needs ${name}, which git ignores, so worktrees do not have it`;
    case 'variable':
      return `needs ${name} from ${file}, which git ignores, so worktrees do not have it`;
    case 'terminal':
      return 'needs a terminal, and a run has none';
    case 'program':
      return `needs ${name}, which is not installed or not on PATH`;
    case 'service':
      return `cannot connect to ${name}`;
    case 'network':
      return 'cannot reach the network';
  }
}

/** An instruction, without a full stop. */
export function remedyFor({ kind, name, file }: EnvironmentFault): string {
  switch (kind) {
    case 'timeout':
      return 'Make it end by itself without any input, or raise `check` under [timeouts] in .ralph.toml';
    case 'sandbox':
      return 'Change that setting in .ralph.toml';
    case 'file':
    case 'variable':
      return `Add the line \`${file ?? name}\` to .worktreeinclude if agents may read that file, or create a version for tests with \`setup\` in .ralph.toml`;
    case 'terminal':
      return 'Make it skip its questions when there is no terminal';
    case 'program':
      return `Install ${name}, or add it to the project's dependencies and commit that`;
    case 'service':
      return 'Start that server';
    case 'network':
      return "Check this machine's connection and proxy settings";
  }
}
