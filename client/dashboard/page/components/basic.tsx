import type { ComponentChildren } from 'preact';
import { labelOf } from '../../../api/format/index.ts';
import type { Diagnosis, ReviewFinding } from '../../../api/types.ts';

const TONES: Record<string, string> = {
  done: 'good',
  landed: 'good',
  intact: 'good',
  passed: 'good',
  running: 'busy',
  diagnosed: 'busy',
  ...Object.fromEntries(
    ['blocked', 'needs_you', 'waiting', 'paused', 'stopping', 'clashed', 'busy', 'interrupted', 'P2'].map(
      (name) => [name, 'warn'],
    ),
  ),
  ...Object.fromEntries(
    ['dead_letter', 'failed', 'refused', 'unusable', 'altered', 'incomplete', 'P1'].map((name) => [
      name,
      'bad',
    ]),
  ),
};

export const toneOf = (state: string): string => TONES[state] ?? 'calm';
export { labelOf };

export function Badge({ state, label = labelOf(state) }: { state: string; label?: string }) {
  return <span class={`badge ${toneOf(state)}`}>{label}</span>;
}

export function Card({
  title,
  aside,
  children,
  tone = '',
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
  tone?: string;
}) {
  return (
    <section class={`card ${tone}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** Shows one of ralph's messages, with the text between backticks as code. */
export function MessageText({ text }: { text: string }) {
  return (
    <>
      {text
        .split(/`([^`]+)`/)
        .map((part, index) => (index % 2 === 1 ? <code key={part}>{part}</code> : part))}
    </>
  );
}

export function Problem({ message, next }: { message: string; next: string }) {
  return (
    <div class="card bad" role="alert">
      <p class="lines">{message}</p>
      <p class="dim">
        <MessageText text={next} />
      </p>
    </div>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

export function Facts({ rows }: { rows: [string, ComponentChildren][] }) {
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

export function DiagnosisFacts({
  category,
  confidence,
  summary,
  guidance,
  question,
  clarification,
  parts,
}: Diagnosis) {
  return (
    <Facts
      rows={[
        ['Diagnosis', `${summary} (${labelOf(category)}, ${confidence} confidence)`],
        ['Guidance', guidance],
        ['Question', question],
        ['Clarify', clarification],
        ['Parts', parts.map(({ title }) => title).join('; ')],
      ]}
    />
  );
}

export function Findings({ findings }: { findings: readonly ReviewFinding[] }) {
  return (
    <ul class="rows">
      {findings.map(({ severity, title, file, line, detail }) => (
        <li key={title}>
          <Badge state={severity} />
          <span>
            <b>{title}</b> {file && <code>{line ? `${file}:${line}` : file}</code>} {detail}
          </span>
        </li>
      ))}
    </ul>
  );
}

/** Opens a URL in a new tab. Renders nothing unless the URL is http or https. */
export function ExternalLink({
  url,
  children,
}: {
  url: string | null | undefined;
  children: ComponentChildren;
}) {
  return url && /^https?:/.test(url) ? (
    <a href={url} target="_blank" rel="noreferrer">
      {children} ↗
    </a>
  ) : null;
}
