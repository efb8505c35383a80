import { join } from 'node:path';
import { billingOf, withheldFrom } from '../../../activities/agents/credentials.ts';
import { PROVIDERS } from '../../../activities/agents/providers/index.ts';
import { withoutCredentials } from '../../../domain/config/endpoints.ts';
import { describeBudget } from '../../../domain/reporting/text/stop.ts';
import { type ProviderSpec, providersOf, type RunSpec } from '../../../domain/run/spec.ts';
import { formatDuration, oneLine, plural } from '../../../domain/text.ts';
import { readGuidance } from '../../../workspace/store/guidance.ts';
import { describeEndpoints } from './agents/endpoints.ts';
import { describeReviewNeeds } from './agents/review.ts';
import { describeChecks, describeUncovered } from './checks.ts';
import type { Preflight } from './index.ts';

/** A label and its value. Views leave out a row whose value is empty. */
export type SummaryRow = readonly [label: string, value: string | null | undefined | false];

export function describeProvider(spec: ProviderSpec): string {
  const { name, command, model, bypassPermissions } = spec;
  const parts = [
    PROVIDERS[name].program
      ? name
      : PROVIDERS[name].api
        ? `built-in, on ${name}`
        : oneLine(command) || "your editor's chat, in this checkout",
    model,
    billingOf(spec),
    bypassPermissions && 'permissions bypassed',
  ];
  return parts.filter(Boolean).join(', ');
}

function describeReviewer({ reviewer, providers: [builder] }: RunSpec): string {
  if ((reviewer ?? builder).name === 'ide') return 'a new chat in your editor';
  return reviewer ? describeProvider(reviewer) : 'the same agent, in a new session';
}

/** The settings that a run will use, as rows to show before it starts. */
export function preflightRows({
  checkout,
  spec,
  plan,
  checks,
  setup,
  confinement,
  detected,
}: Preflight): SummaryRow[] {
  const {
    providers: [provider, ...fallbacks],
    limits,
    timeoutsMs,
    notify,
  } = spec;
  const open = plan.tasks.filter((task) => task.status === 'todo');
  const own = open.filter((task) => task.verify !== null).length;
  const fromAgent = withheldFrom(spec, provider);
  const fromChecks = withheldFrom(spec).filter((name) => !fromAgent.includes(name));
  const withheld = [...fromAgent, ...fromChecks.map((name) => `${name} from checks`)];
  const { apiUrl } = spec.github;
  const endpoints = [
    ...describeEndpoints(providersOf(spec), spec.builtin.search, join(checkout.root, spec.project)),
    ...(apiUrl && apiUrl !== 'https://api.github.com'
      ? [`GitHub's API is at ${withoutCredentials(apiUrl)}`]
      : []),
  ];
  const bounds = [
    limits.iterations === null ? 'the whole plan' : plural(limits.iterations, 'iteration'),
    ...(limits.parallel > 1 ? [`${limits.parallel} agents at once`] : []),
    ...(spec.maxChecks === null ? [] : [`${plural(spec.maxChecks, 'check')} at once`]),
    ...(spec.batchPoints > 0 ? [`${plural(spec.batchPoints, 'point')} per attempt`] : []),
    `${plural(limits.attemptsPerTask, 'attempt')} per task`,
    ...(spec.candidates
      ? [
          `${spec.candidates.count} candidates for ${spec.candidates.lastAttemptOnly ? 'the last' : 'each'} attempt`,
        ]
      : []),
    `${formatDuration(timeoutsMs.agent)} per agent (${formatDuration(timeoutsMs.idle)} idle)`,
    `${formatDuration(timeoutsMs.check)} per check`,
  ];
  return [
    ['Pipeline', spec.options.job?.title],
    [
      'Plan',
      `${spec.files.plan.path}: ${spec.options.plan ? `${open.length} of ${plural(plan.tasks.length, 'task')} to do` : 'to be written'}`,
    ],
    ['Tasks', plan.structure],
    [
      'Agent',
      describeProvider(provider) + (detected ? '; the first one found, because none is configured' : ''),
    ],
    ...fallbacks.map((other) => ['Fallback', describeProvider(other)] as const),
    ...endpoints.map((line) => ['Endpoint', line] as const),
    [
      'Checks',
      [
        describeChecks(checks),
        own > 0 && `${plural(own, 'task')} with ${own === 1 ? 'its' : 'their'} own check`,
      ]
        .filter(Boolean)
        .join('; '),
    ],
    ['CI only', describeUncovered(checks, 3)],
    ['Review', describeReviewNeeds(plan, { enabled: spec.reviewEnabled, each: spec.reviewEach })],
    ['Reviewer', spec.reviewEnabled && describeReviewer(spec)],
    [
      'Gates',
      [
        !spec.gates.tests && 'the test guard is off',
        spec.gates.coverage && `${spec.gates.coverage.least}% coverage`,
      ]
        .filter(Boolean)
        .join(', '),
    ],
    ['Sandbox', confinement],
    ['Withheld', withheld.length > 0 && `${withheld.join(', ')} (see pass_env in \`ralph help providers\`)`],
    ['Set-up', setup.join('; ')],
    ['Limits', bounds.join(', ')],
    ['Budget', describeBudget(limits).join(', ') + describeEstimate(spec)],
    ['Remedies', spec.autonomous && spec.diagnoses && 'may change the plan without approval'],
    ['Guidance', oneLine(readGuidance(checkout).join('; '))],
    ['Hooks', Object.keys(spec.hooks).join(', ')],
    ['Webhook', notify.webhook && new URL(notify.webhook).host],
    ['Lands on', spec.deliver ? `${spec.branch}, then ${spec.startBranch}` : spec.branch],
  ];
}

/** Text to append to a budget, if it limits a cost that ralph estimates. */
function describeEstimate(spec: RunSpec): string {
  const estimated = providersOf(spec).flatMap(({ name }) => {
    const { tokens, cost } = PROVIDERS[name].reports;
    return tokens && !cost ? name : [];
  });
  if (spec.limits.costUsd === null || estimated.length === 0) return '';
  return `; the cost of ${[...new Set(estimated)].join(', ')} is estimated from tokens (see \`ralph help costs\`)`;
}
