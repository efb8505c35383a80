import type { ComponentChildren } from 'preact';
import { capitalised, inPageWords, stateLabel } from '../wording.ts';

type Tone = 'good' | 'busy' | 'warn' | 'bad' | 'calm';

const STATES_BY_TONE: Record<Exclude<Tone, 'calm'>, string> = {
  good: 'done landed intact passed merged fixed',
  busy: 'running working following open watching',
  warn: 'blocked needs_you waiting paused stopping clashed busy interrupted P2',
  bad: 'dead_letter failed refused unusable altered incomplete reverted P1',
};
const TONES = new Map(
  Object.entries(STATES_BY_TONE).flatMap(([tone, states]) =>
    states.split(' ').map((state) => [state, tone as Tone]),
  ),
);

export const toneOf = (state: string): Tone => TONES.get(state) ?? 'calm';

/** Each is drawn inside a circle, so that a state can be told without its colour. */
const MARKS: Record<Tone, string> = {
  good: 'M5 8.3l2 2 4-4.4',
  busy: 'M8 4.8V8l2.2 1.4',
  warn: 'M8 4.8v3.6M8 11v.1',
  bad: 'M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4',
  calm: '',
};

export function StateIcon({ state }: { state: string }) {
  const tone = toneOf(state);
  return (
    <svg class={`icon ${tone}`} viewBox="0 0 16 16" aria-hidden="true">
      <circle cx="8" cy="8" r="6.75" />
      <path d={state === 'skipped' ? 'M5 11l6-6' : MARKS[tone]} />
    </svg>
  );
}

interface StateProps {
  state: string;
  label?: string;
}

export function State({ state, label = stateLabel(state) }: StateProps) {
  return (
    <span class="state">
      <StateIcon state={state} />
      {capitalised(label)}
    </span>
  );
}

export function Badge({ state, label = stateLabel(state) }: StateProps) {
  return <span class={`badge ${toneOf(state)}`}>{capitalised(label)}</span>;
}

interface CardProps {
  title: string;
  /** Shown after the title. */
  count?: number;
  aside?: ComponentChildren;
  children: ComponentChildren;
  tone?: Tone;
}

export function Card({ title, count, aside, children, tone }: CardProps) {
  return (
    <section class={`card ${tone ?? ''}`} aria-label={title}>
      <header>
        <h2>
          {title} {count !== undefined && <span class="count">{count}</span>}
        </h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** One figure of a summary. */
export function Tile({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="tile" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Shows one of ralph's messages in the page's words. */
export function MessageText({ text }: { text: string }) {
  return <WithCode text={inPageWords(text)} />;
}

/** Shows the text between backticks as code. */
export function WithCode({ text }: { text: string }) {
  const parts = text.split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part))}</>;
}

export function Problem({ message, next }: { message: string; next: string }) {
  return (
    <p class="callout bad lines" role="alert">
      <MessageText text={`${message} ${next}`} />
    </p>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Facts({ rows }: { rows: readonly [string, ComponentChildren][] }) {
  return (
    <dl>
      {rows
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Opens a URL in a new tab. Shows plain text unless the URL is http or https. */
export function ExternalLink({ url, children }: { url: string; children: ComponentChildren }) {
  if (!/^https?:/.test(url)) return <>{children}</>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {children}&nbsp;↗
    </a>
  );
}
