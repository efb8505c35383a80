import type { RunOptions } from '../domain/run-spec.ts';
import type { Settings } from '../domain/settings.ts';
import { Checkout } from '../workspace/checkout.ts';
import { Home } from '../workspace/home.ts';
import { findPlan, findProject, namedPlan } from '../workspace/plan/locate.ts';
import { CURRENT_PROVIDER, loadSettings, type Override } from '../workspace/settings.ts';

/** The flags that are the strongest layer of the settings. */
const FLAGS: [keyof RunOptions, string, string[]][] = [
  ['agentCommand', '--agent-command', ['providers', 'command', 'command']],
  ['provider', '--provider', ['defaults', 'provider']],
  ['model', '--model', ['providers', CURRENT_PROVIDER, 'model']],
  ['verify', '--verify', ['defaults', 'verify']],
  ['maxAttempts', '--max-attempts', ['defaults', 'max_attempts']],
  ['bypassPermissions', '--bypass-permissions', ['defaults', 'bypass_permissions']],
];

export interface Project {
  checkout: Checkout;
  /** Where `.ralph/` is and checks run. */
  dir: string;
  settings: Settings;
  /** The plan's full path. Throws when there is none, or several. */
  planPath(): string;
}

export function openProject(options: RunOptions): Project {
  const checkout = Checkout.around(new Home(), options.cwd);
  const named = options.plan === undefined ? undefined : namedPlan(options.plan, options.cwd);
  const dir = findProject(checkout, options.cwd, named);
  const flags = FLAGS.flatMap(([key, source, path]): Override[] =>
    options[key] === undefined ? [] : [{ source, path, value: options[key] }],
  );
  const settings = loadSettings(checkout.home, dir, flags);
  return { checkout, dir, settings, planPath: () => named ?? findPlan(dir, settings.defaults.plan) };
}
