import { useLayoutEffect, useRef } from 'preact/hooks';
import type { FilePage } from '../../../api/evidence/run-file.ts';
import { checkLabel, isMeasurement } from '../../../api/format/index.ts';
import type { StampedEvent } from '../../../api/types.ts';
import { useRequest } from '../data/requests.ts';
import { useNow } from '../data/run.ts';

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
      return isMeasurement(event)
        ? `· ${checkLabel(event)} ${event.passed ? 'passes' : 'fails'}`
        : `${event.passed ? '✓' : '✗'} ${checkLabel(event)}`;
    case 'reviewing':
      return `Review, because ${event.about.join('; ')}`;
    default:
      return undefined;
  }
}

/** A box that scrolls to each new line, unless the reader has scrolled up. */
export function useFollowing(enabled = true): { ref: { current: HTMLPreElement | null }; onScroll(): void } {
  const ref = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (enabled && following.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  });
  const onScroll = (): void => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = ref.current ?? {};
    following.current = scrollTop + clientHeight >= scrollHeight - 20;
  };
  return { ref, onScroll };
}

function Lines({ text }: { text: string }) {
  return (
    <pre class="stream" {...useFollowing()}>
      {text || 'Nothing yet.'}
    </pre>
  );
}

function WithLog({ text, log }: { text: string; log: string }) {
  const name = log.replace(/^.*?\.ralph\/history\//, '');
  const { value } = useRequest<FilePage>('file', { name, tail: 1 }, Math.floor(useNow() / 1000));
  return <Lines text={`${text}\n${value?.text ?? ''}`.trimEnd()} />;
}

/** What an agent says and does. While a set-up or a check runs, its output follows. */
export function LiveOutput({ events }: { events: readonly StampedEvent[] }) {
  const shown = events.filter((event) => lineOf(event) !== undefined).slice(-LINES_SHOWN);
  const text = shown.map(lineOf).join('\n');
  const last = shown.at(-1);
  return last?.event === 'step' && last.log ? <WithLog text={text} log={last.log} /> : <Lines text={text} />;
}
