import { useState } from 'preact/hooks';
import { formatDuration } from '../../api/format/index.ts';
import type { Span } from '../../api/types.ts';
import { Badge, Card, Empty, labelOf, toneOf } from './components/basic.tsx';
import { type RunData, useNow } from './data/run.ts';
import { Link } from './route.tsx';

const TICKS = 4;

export function Timeline({ run: { history, status, events } }: { run: RunData }) {
  const now = useNow();
  const [zoom, setZoom] = useState(1);
  const { spans } = history;
  if (!spans[0])
    return (
      <Card title="Timeline">
        <Empty>No agent has worked in this run yet.</Empty>
      </Card>
    );
  const start = spans[0].from;
  // The spans of an interrupted run have no end, so end them at the run's last event.
  const open = status.ending ? Date.parse(events.at(-1)?.timestamp ?? '') : now;
  const length = spans.reduce((latest, { to }) => Math.max(latest, to ?? open), start) - start || 1;
  const share = (ms: number): string => `${(100 * ms) / length}%`;
  const stateOf = ({ outcome }: Span): string => outcome ?? (status.ending ? 'interrupted' : 'running');
  const rows = [...new Set(spans.map(({ row }) => row))].sort((a, b) => a - b);
  const tools = [
    [...new Set(spans.map(stateOf))].map((state) => <Badge key={state} state={state} />),
    <input
      key="zoom"
      type="range"
      aria-label="Zoom"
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
        <div style={{ width: `${100 * zoom}%` }}>
          {rows.map((row) => (
            <section key={row} class="agent-row" aria-label={`Agent ${row}`}>
              <h3 class="dim">Agent {row}</h3>
              <div>
                {spans
                  .filter((span) => span.row === row)
                  .map((span) => {
                    const took = (span.to ?? open) - span.from;
                    const label = `${span.taskId}: ${labelOf(stateOf(span))}, ${formatDuration(took)}`;
                    return (
                      <span
                        key={span.sequence}
                        title={label}
                        style={{ left: share(span.from - start), width: share(took) }}
                      >
                        <Link to={{ task: span.taskId }} class={toneOf(stateOf(span))} label={label}>
                          {span.role === 'diagnose' ? `${span.taskId}?` : span.taskId}
                        </Link>
                      </span>
                    );
                  })}
              </div>
            </section>
          ))}
          <p class="axis dim ticks">
            {Array.from({ length: TICKS + 1 }, (_, tick) => (length * tick) / TICKS).map((ms) => (
              <span key={ms}>{formatDuration(ms)}</span>
            ))}
          </p>
        </div>
      </div>
    </Card>
  );
}
