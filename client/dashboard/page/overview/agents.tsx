import { PHASES } from '../../../api/format/details.ts';
import { formatDuration } from '../../../api/format/index.ts';
import { describeAgent } from '../../../api/status/costs.ts';
import type { PhaseName, StampedEvent, Status } from '../../../api/types.ts';
import { Card, StateIcon } from '../components/basic.tsx';
import { type RunData, useNow } from '../data/run.ts';
import { LiveOutput } from '../files/live-output.tsx';
import { Link } from '../route.tsx';

type Agent = Status['agents'][number];

const eventsOf = ({ events }: RunData, { taskId, since, candidate }: Agent): StampedEvent[] =>
  events.filter(
    (event) =>
      'taskId' in event &&
      event.taskId === taskId &&
      event.timestamp >= since &&
      (event.candidate ?? candidate) === candidate,
  );

export function AgentOutput({ run, agent }: { run: RunData; agent: Agent }) {
  const { role, since, candidate, verifying, call } = agent;
  const doing =
    call?.role === 'review'
      ? 'Reviewing'
      : role === 'diagnose'
        ? 'Diagnosing'
        : verifying
          ? 'Verifying'
          : 'Building';
  const elapsed = Math.floor((useNow() - Date.parse(since)) / 1000) * 1000;
  const facts = [
    doing,
    candidate && `candidate ${candidate}`,
    call && call.provider !== 'command' && describeAgent(call),
    formatDuration(elapsed),
  ];
  return (
    <>
      <p class="dim">{facts.filter(Boolean).join(' · ')}</p>
      <LiveOutput events={eventsOf(run, agent)} />
    </>
  );
}

export function Agents({ run }: { run: RunData }) {
  const { agents, queue, tasks, state, pipeline } = run.status;
  // A pipeline's planning and review, and the checks before and after the tasks, have no entry in `agents`.
  const models = (pipeline?.calls ?? []).filter(({ provider }) => provider !== 'command').map(describeAgent);
  if (agents.length === 0)
    return state === 'running' ? (
      <Card
        title={pipeline ? `Now ${PHASES[pipeline.phase as PhaseName]}` : 'Checking the project'}
        aside={<span class="dim">{[...new Set(models)].join(', ')}</span>}
      >
        <LiveOutput events={run.events.filter((event) => !('taskId' in event && event.taskId))} />
      </Card>
    ) : null;
  return (
    <Card
      title="Running now"
      count={agents.length}
      aside={queue.length > 1 && <span class="dim">Merge queue: {queue.join(' → ')}</span>}
    >
      <div class="pair">
        {agents.map((agent) => (
          <article key={`${agent.slot} ${agent.since}`} class="stack">
            <h3>
              <StateIcon state="running" />{' '}
              <Link to={{ task: agent.taskId }} class="plain">
                {agent.taskId} {tasks.find(({ id }) => id === agent.taskId)?.title}
              </Link>
            </h3>
            <AgentOutput run={run} agent={agent} />
          </article>
        ))}
      </div>
    </Card>
  );
}
