import { PROVIDERS } from '../../activities/providers/index.ts';
import { formatDuration, oneLine, plural } from '../../domain/text.ts';
import type { Preflight } from '../preflight/index.ts';
import { labelled } from './output.ts';

/** What is in force for a run. */
export function preflightLines({ spec, plan, setup }: Preflight): string[] {
  const { provider, limits, timeoutsMs } = spec;
  const open = plan.tasks.filter((task) => task.status === 'todo');
  const own = open.filter((task) => task.verify !== null).length;
  const agent = [
    PROVIDERS[provider.name].program ? provider.name : oneLine(provider.command),
    provider.model,
    PROVIDERS[provider.name].billing(process.env),
    provider.bypassPermissions && 'permissions bypassed',
  ];
  const bounds = [
    limits.iterations === null ? 'the whole plan' : plural(limits.iterations, 'iteration'),
    ...(spec.budget > 0 ? [`${plural(spec.budget, 'point')} per attempt`] : []),
    `${plural(limits.attemptsPerTask, 'attempt')} per task`,
    `${formatDuration(timeoutsMs.agent)} per agent (${formatDuration(timeoutsMs.idle)} idle)`,
    `${formatDuration(timeoutsMs.check)} per check`,
  ];
  return labelled([
    ['Plan', `${spec.files.plan.path}: ${open.length} of ${plural(plan.tasks.length, 'task')} to do`],
    ['Agent', agent.filter(Boolean).join(', ')],
    [
      'Checks',
      [spec.projectCheck ?? 'no project check', own > 0 && `${plural(own, 'task')} with their own`]
        .filter(Boolean)
        .join('; '),
    ],
    ['Set-up', setup.join('; ')],
    ['Limits', bounds.join(', ')],
    ['Lands on', spec.deliver ? `${spec.branch}, then ${spec.startBranch}` : spec.branch],
  ]);
}
