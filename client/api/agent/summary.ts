import { checksOf } from '../../../activities/agents/builtin/checks.ts';
import { listed, plural } from '../../../domain/text.ts';
import { describeEndpoints } from '../preflight/agents/endpoints.ts';
import { describeProvider, type SummaryRow } from '../preflight/summary.ts';
import type { PreparedSession } from './prepare.ts';

/** The settings that a session will use, as rows to show before it starts. */
export async function sessionRows({
  session,
  spec,
  resumed,
  confinement,
  unusedSettings: idle,
}: PreparedSession): Promise<SummaryRow[]> {
  return [
    ['Session', `${session.id}${resumed ? ', resumed' : ''}, in ${spec.cwd}`],
    ['Agent', `${describeProvider(spec.provider)}; ${plural(spec.maxTurns, 'turn')} for each request`],
    ...describeEndpoints([spec.provider], spec.search, spec.cwd).map((line) => ['Endpoint', line] as const),
    ['Checks', (await checksOf(spec)).join('; ') || 'none'],
    ['Sandbox', confinement],
    [
      'Commands',
      !spec.dryRun && (spec.unasked ? 'need your confirmation' : 'run without asking (--no-confirm)'),
    ],
    ['Dry run', spec.dryRun && 'nothing is changed or run'],
    ['Unused', idle.length > 0 && `ralph-coder's ${listed(idle)}`],
  ];
}
