import { useLayoutEffect, useRef } from 'preact/hooks';
import { PHASES } from '../../../api/format/details.ts';
import { formatDuration } from '../../../api/format/index.ts';
import type { PhaseName, StampedEvent } from '../../../api/types.ts';
import { Card } from '../components/basic.tsx';
import { type RunData, useNow } from '../data/run.ts';
import { Link } from '../route.tsx';

const LINES_SHOWN = 200;

function lineOf(event: StampedEvent): string | undefined {
  switch (event.event) {
    case 'text':
      return event.text;
    case 'tool':
      return `▸ ${event.name} ${event.path}`;
    case 'step':
      return `$ ${event.label}`;
    case 'check':
      return `${event.passed ? '✓' : '✗'} ${event.name} check`;
    case 'reviewing':
      return `? review: ${event.about.join('; ')}`;
    default:
      return undefined;
  }
}

/** Shows live output. Scrolls to each new line, unless the user has scrolled up. */
export function Stream({ events }: { events: readonly StampedEvent[] }) {
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = box.current ?? {};
    following.current = scrollTop + clientHeight >= scrollHeight - 20;
  };
  const lines = events.flatMap((event) => lineOf(event) ?? []).slice(-LINES_SHOWN);
  return (
    <pre class="stream" ref={box} onScroll={onScroll}>
      {lines.join('\n') || 'Nothing yet.'}
    </pre>
  );
}

export const eventsOf = ({ events }: RunData, taskId: string, since: string): StampedEvent[] =>
  events.filter((event) => 'taskId' in event && event.taskId === taskId && event.timestamp >= since);

export function Agents({ run }: { run: RunData }) {
  const now = useNow();
  const { agents, queue, tasks, state, pipeline } = run.status;
  // Some work has no entry in `agents`: a pipeline's planning and review, and the check before the first
  // attempt.
  if (agents.length === 0)
    return state === 'running' ? (
      <Card title={pipeline ? `Now ${PHASES[pipeline.phase as PhaseName]}` : 'Getting ready'}>
        <Stream events={run.events} />
      </Card>
    ) : null;
  return (
    <Card
      title="Running agents"
      aside={queue.length > 0 && <span class="dim">Merge queue: {queue.join(' → ')}</span>}
    >
      <div class="agents">
        {agents.map(({ slot, taskId, role, provider, since, candidate }) => (
          <article key={slot}>
            <h3>
              <Link to={{ task: taskId }}>
                {taskId} {tasks.find(({ id }) => id === taskId)?.title}
              </Link>
            </h3>
            <p class="dim">
              {candidate && `candidate ${candidate} · `}
              {provider} · {role === 'build' ? 'building' : 'diagnosing'} ·{' '}
              {formatDuration(Math.floor((now - Date.parse(since)) / 1000) * 1000)}
            </p>
            <Stream events={eventsOf(run, taskId, since)} />
          </article>
        ))}
      </div>
    </Card>
  );
}
