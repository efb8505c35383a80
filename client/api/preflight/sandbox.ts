import type { Settings } from '../../../domain/config/settings.ts';
import { UserError } from '../../../domain/errors.ts';
import type { RunSpec } from '../../../domain/run/spec.ts';
import { findSandbox, TOOL_NAME } from '../../../workspace/sandbox/tools.ts';

/** Chooses the sandbox. `confinement` describes the sandbox to the user. */
export async function chooseSandbox(
  { mode, readable, writable, pass_env }: Settings['sandbox'],
  folder = 'the worktree',
): Promise<{ sandbox: RunSpec['sandbox']; confinement: string }> {
  const found = mode === 'off' ? { unavailable: 'it is turned off' } : await findSandbox();
  const sandbox = { tool: 'tool' in found ? found.tool : null, readable, writable, passEnv: pass_env };
  if ('tool' in found)
    return {
      sandbox,
      confinement: `${TOOL_NAME}: writes reach only ${[folder, 'temporary folders', 'caches', ...writable].join(', ')} and the agent's own state; your other logins are hidden${readable.length > 0 ? `, except ${readable.join(', ')}` : ''}`,
    };
  if (mode === 'required')
    throw new UserError(
      `A sandbox is required, but ${found.unavailable}.`,
      'See `ralph help sandbox`, or pass `--sandbox off` to run without a sandbox.',
    );
  return {
    sandbox,
    confinement: `none, because ${found.unavailable}; agents and checks run with all your permissions`,
  };
}
