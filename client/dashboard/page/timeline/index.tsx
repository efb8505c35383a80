import { useState } from 'preact/hooks';
import { formatDuration } from '../../../api/format/index.ts';
import type { Span } from '../../../api/types.ts';
import { Badge, Card, Empty, toneOf } from '../components/basic.tsx';
import { type RunData, useNow } from '../data/run.ts';
import { Link } from '../route.tsx';
import { clockTime, stateLabel } from '../wording.ts';
import { type Period, scaleOf } from './scale.ts';

const TICKS_PER_SCREEN = 4;
/** Below this time between two ticks, they show seconds. */
const SECONDS_BELOW_MS = 120_000;

export function Timeline({ run: { history, status, events, overview } }: { run: RunData }) {
  const now = useNow();
  const [zoom, setZoom] = useState(1);
  if (history.spans.length === 0) return <Empty>No agent has worked in this run yet.</Empty>;
  // The spans of an interrupted run have no end, so they end at the run's last event.
  const end = status.ending ? Date.parse(events.at(-1)?.timestamp ?? '') : now;
  const stateOf = ({ outcome }: Span): string => outcome ?? (status.ending ? 'interrupted' : 'running');
  const spans = history.spans.map((span) => ({ ...span, to: span.to ?? end, state: stateOf(span) }));
  const { placeOf, timeAt, folded } = scaleOf(spans);
  const boxOf = ({ from, to }: Period) => ({
    left: `${100 * placeOf(from)}%`,
    width: `${100 * (placeOf(to) - placeOf(from))}%`,
  });
  const count = Math.round(TICKS_PER_SCREEN * zoom);
  const ticks = Array.from({ length: count + 1 }, (_, tick) => timeAt(tick / count));
  const seconds = ticks.some((time, index) => time - (ticks[index - 1] ?? 0) < SECONDS_BELOW_MS);
  const rows = [...new Set(spans.map(({ row }) => row))].sort((a, b) => a - b);
  const tools = [
    [...new Set(spans.map(({ state }) => state))].map((state) => <Badge key={state} state={state} />),
    <label key="label" for="zoom" class="dim">
      Zoom
    </label>,
    <input
      key="zoom"
      id="zoom"
      type="range"
      min={1}
      max={Math.max(spans.length / 5, 4)}
      step={0.5}
      value={zoom}
      onInput={({ currentTarget }) => setZoom(Number(currentTarget.value))}
    />,
  ];
  return (
    <Card title="Timeline" aside={tools}>
      <div class="scroll">
        <div class="timeline" style={{ width: `${100 * zoom}%` }}>
          <div class="folds">
            {folded.map((period) => (
              <span
                key={period.from}
                style={boxOf(period)}
                title={`No agent worked from ${clockTime(period.from)} to ${clockTime(period.to)}`}
              >
                {formatDuration(period.to - period.from)} idle
              </span>
            ))}
          </div>
          {rows.map((row) => (
            <section key={row} class="lane" aria-label={`Slot ${row}`}>
              {spans
                .filter((span) => span.row === row)
                .map((span) => {
                  const { sequence, taskId, role, state, from, to } = span;
                  const label = `${taskId}: ${stateLabel(state)}, ${formatDuration(to - from)} from ${clockTime(from, true)}`;
                  return (
                    <span key={sequence} style={boxOf(span)}>
                      <Link to={{ task: taskId }} class={toneOf(state)} label={label} title={label}>
                        {taskId}{' '}
                        {role === 'diagnose'
                          ? 'diagnosis'
                          : status.tasks.find(({ id }) => id === taskId)?.title}
                      </Link>
                    </span>
                  );
                })}
            </section>
          ))}
          <p class="axis dim">
            {ticks.map((time) => (
              <span key={time}>
                <time>{clockTime(time, seconds)}</time>
              </span>
            ))}
          </p>
        </div>
      </div>
      {overview.runs.length > 1 && (
        <p class="dim">
          Each resume starts a new run. <Link to={{ page: 'runs', run: '' }}>The other runs</Link> have their
          own timelines.
        </p>
      )}
    </Card>
  );
}
