import { Card, MessageText, StateIcon } from '../components/basic.tsx';

const SHOWN = 3;

function Rows({ warnings }: { warnings: readonly string[] }) {
  return (
    <ul class="rows">
      {warnings.map((warning) => (
        <li key={warning}>
          <StateIcon state="needs_you" />
          <p class="lines">
            <MessageText text={warning} />
          </p>
        </li>
      ))}
    </ul>
  );
}

/** What the run has warned about, such as a check that already failed before any task. */
export function Warnings({ warnings }: { warnings: readonly string[] }) {
  if (warnings.length === 0) return null;
  return (
    <Card title="Warnings" count={warnings.length}>
      <Rows warnings={warnings.slice(0, SHOWN)} />
      {warnings.length > SHOWN && (
        <details>
          <summary>{warnings.length - SHOWN} more</summary>
          <Rows warnings={warnings.slice(SHOWN)} />
        </details>
      )}
    </Card>
  );
}
