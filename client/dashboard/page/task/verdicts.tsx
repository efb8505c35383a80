import { useState } from 'preact/hooks';
import type { AttemptView } from '../../../api/evidence/attempts.ts';
import { describeFinding } from '../../../api/format/details.ts';
import { checkLabel, isMeasurement } from '../../../api/format/index.ts';
import type { RecordedVerdict } from '../../../api/types.ts';
import { Empty, State } from '../components/basic.tsx';
import { File } from '../files/file.tsx';
import { capitalised } from '../wording.ts';

/** "passes" and "fails" have no colour, because a measurement is neither good nor bad. */
function stateOf(verdict: RecordedVerdict): string {
  if (verdict.by === 'check' && isMeasurement(verdict)) return verdict.passed ? 'passes' : 'fails';
  return verdict.passed ? 'passed' : 'failed';
}

function titleOf(verdict: RecordedVerdict): string {
  if (verdict.by === 'check') return checkLabel(verdict);
  if (verdict.by === 'gate') return `gate: ${verdict.name}`;
  return verdict.by === 'reviewer' ? `review, because ${verdict.about.join('; ')}` : 'approved by you';
}

function Details({ verdict, attempt: { name, files } }: { verdict: RecordedVerdict; attempt: AttemptView }) {
  if (verdict.by === 'check')
    return files.includes(verdict.log) ? (
      <File name={`${name}/${verdict.log}`} />
    ) : (
      <p class="dim">The log has been pruned.</p>
    );
  if (verdict.by === 'person') return <p class="dim">You took the reviewer's place.</p>;
  if (verdict.by === 'gate') return <p class="lines">{verdict.findings.join('\n')}</p>;
  if (!verdict.review) return <p>The reviewer gave no verdict.</p>;
  return (
    <p class="lines">
      {verdict.review.findings.map(describeFinding).join('\n') || 'The reviewer had no findings.'}
    </p>
  );
}

function Verdict({
  verdict,
  attempt,
  opens,
}: {
  verdict: RecordedVerdict;
  attempt: AttemptView;
  opens: boolean;
}) {
  const [open, setOpen] = useState(opens);
  return (
    <details class="verdict" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <State state={stateOf(verdict)} /> {capitalised(titleOf(verdict))}{' '}
        {verdict.by === 'check' && <code>{verdict.command}</code>}
      </summary>
      <div class="stack">{open && <Details verdict={verdict} attempt={attempt} />}</div>
    </details>
  );
}

/** A check that ran again with the same result is listed once. The evidence has the log of every run. */
function isRepeatedLater(verdict: RecordedVerdict, index: number, all: readonly RecordedVerdict[]): boolean {
  const keyOf = (one: RecordedVerdict): string | false =>
    one.by === 'check' && `${one.passed} ${checkLabel(one)} ${one.command}`;
  return !!keyOf(verdict) && all.slice(index + 1).some((later) => keyOf(later) === keyOf(verdict));
}

/** Each gate that objected, each check and each review. The last one that failed is open. */
export function Verdicts({ attempt }: { attempt: AttemptView }) {
  const shown = attempt.verdicts
    .filter((...each) => !isRepeatedLater(...each))
    .filter((verdict) => verdict.by !== 'gate' || !verdict.passed || verdict.findings.length > 0);
  const failed = shown.findLast((verdict) => stateOf(verdict) === 'failed');
  if (shown.length === 0) return <Empty>Nothing has been checked.</Empty>;
  return (
    <div>
      {shown.map((verdict) => (
        <Verdict
          key={JSON.stringify(verdict)}
          verdict={verdict}
          attempt={attempt}
          opens={verdict === failed}
        />
      ))}
    </div>
  );
}
