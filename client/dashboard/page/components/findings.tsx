import type { TracedFinding } from '../../../api/status/views/findings.ts';
import { Card, StateIcon } from './basic.tsx';

/** Review findings, each with what became of it. Those that are still open come first. */
export function Findings({ title, findings }: { title: string; findings: readonly TracedFinding[] }) {
  if (findings.length === 0) return null;
  const rank = ({ open, severe }: TracedFinding): number => 2 * Number(open) + Number(severe);
  return (
    <Card title={title} count={findings.length}>
      <ul class="rows">
        {findings
          .toSorted((a, b) => rank(b) - rank(a))
          .map(({ finding, fate, open, severe }) => (
            <li key={finding}>
              <StateIcon state={open ? (severe ? 'P1' : 'P2') : 'fixed'} />
              <div>
                <p>{finding}</p>
                <p class="dim">{fate}</p>
              </div>
            </li>
          ))}
      </ul>
    </Card>
  );
}
