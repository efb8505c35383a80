import { PHASES } from '../../../api/format/details.ts';
import {
  elapsedMs,
  flakyNote,
  formatDuration,
  plural,
  progressOf,
  proofWarnings,
} from '../../../api/format/index.ts';
import type { Status } from '../../../api/types.ts';
import { ExternalLink, MessageText, Tile, toneOf } from '../components/basic.tsx';
import { type RunData, useNow } from '../data/run.ts';
import { capitalised, dateAndTime, describeEnding } from '../wording.ts';
import { haltsRun } from './needs-you.tsx';
import { Spending } from './spending.tsx';

const BAR_STATES = ['done', 'running', 'blocked', 'dead_letter'];
const PHASE_NAMES: Record<string, string> = {
  open: 'prepare',
  adopt: 'commit plan',
  loop: 'build',
  replenish: 'compare with PRD',
  analyze: 'find gaps',
  scm: 'publish',
};

export function Phases({ run: { status, overview } }: { run: RunData }) {
  const { pipeline, state } = status;
  if (!pipeline || overview.route.length === 0 || state === 'done') return null;
  return (
    <ol class="phases" aria-label="Pipeline">
      {overview.route
        .filter((phase) => phase !== 'end')
        .map((phase) => (
          <li key={phase} title={PHASES[phase]} aria-current={phase === pipeline.phase ? 'step' : undefined}>
            {capitalised(PHASE_NAMES[phase] ?? phase.replace('-', ' '))}
          </li>
        ))}
    </ol>
  );
}

function Progress({ status: { tasks, branch, plan } }: { status: Status }) {
  const { done, total } = progressOf(tasks);
  const share = (state: string): string =>
    `${(100 * tasks.filter((task) => task.status === state).length) / (total || 1)}%`;
  return (
    <Tile title="Landed">
      <p class="figure">
        {done} <span>of {plural(total, 'task')} done</span>
      </p>
      <div class="bar" role="progressbar" aria-label="Tasks done" aria-valuenow={done} aria-valuemax={total}>
        {BAR_STATES.map((state) => (
          <span key={state} class={toneOf(state)} style={{ width: share(state) }} />
        ))}
      </div>
      <p class="dim">
        {plan}
        {branch && ` on ${branch}`}
      </p>
    </Tile>
  );
}

function Time({ run: { status, overview } }: { run: RunData }) {
  const spent = elapsedMs(overview.clock, useNow());
  const { budget, provider, parallel } = status;
  if (spent === 0) return null;
  return (
    <Tile title="Working time">
      <p class="figure">
        {formatDuration(Math.round(spent / 1000) * 1000)}{' '}
        {budget.timeMs && <span>of {formatDuration(budget.timeMs)}</span>}
      </p>
      <p class="dim">
        {provider &&
          `${provider === 'command' ? 'Your own agent command' : provider}${parallel > 1 ? `, ${parallel} at once` : ''}`}
      </p>
      {overview.temporalUrl && (
        <p>
          <ExternalLink url={overview.temporalUrl}>Open in Temporal</ExternalLink>
        </p>
      )}
    </Tile>
  );
}

function Wait({ until, reason }: { until: number; reason: string | null }) {
  return (
    <p class="callout warn" role="timer">
      <b>Resumes in {formatDuration(until - useNow())}</b>, at {dateAndTime(until)}: {reason}
    </p>
  );
}

export function Summary({ run }: { run: RunData }) {
  const { status, overview } = run;
  const { ending, waitingUntil, pipeline } = status;
  const doubts = [...proofWarnings(status.tasks), flakyNote(status)].filter(Boolean).join(' ');
  return (
    <>
      {waitingUntil && <Wait until={Date.parse(waitingUntil)} reason={status.waitingFor} />}
      {ending && !haltsRun(run) && ending.reason !== 'set_aside' && (
        <p class={`callout ${toneOf(status.state)}`}>
          <MessageText text={overview.current ? describeEnding(status, overview.stopCode) : ending.message} />{' '}
          {pipeline?.url && <ExternalLink url={pipeline.url}>Open the pull request</ExternalLink>}
        </p>
      )}
      <div class="tiles">
        <Progress status={status} />
        <Spending run={run} />
        <Time run={run} />
      </div>
      {doubts && <p class="callout warn">{doubts}</p>}
    </>
  );
}
