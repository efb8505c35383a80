import { useState } from 'preact/hooks';
import type { AttemptView } from '../../../api/evidence/attempts.ts';
import { PREPARED_ONLY } from '../../../api/format/details.ts';
import { checkLabel, describeUnfinished, isMeasurement, PROOFS } from '../../../api/format/index.ts';
import { Badge, DiagnosisFacts, Empty, ExternalLink, Facts, Findings } from '../components/basic.tsx';
import { File } from './file.tsx';

const FILES = { Prompt: 'prompt.md', Transcript: 'transcript.log', Diff: 'diff.patch' };

/** "passes" and "fails" have no colour, because a measurement is neither good nor bad. */
function stateOf(verdict: AttemptView['verdicts'][number]): string {
  if (verdict.by === 'check' && isMeasurement(verdict)) return verdict.passed ? 'passes' : 'fails';
  return verdict.passed ? 'passed' : 'failed';
}

function Verdicts({ attempt: { name, verdicts, files } }: { attempt: AttemptView }) {
  const shown = verdicts.filter(
    (verdict) => verdict.by !== 'gate' || !verdict.passed || verdict.findings.length > 0,
  );
  if (shown.length === 0) return <Empty>Nothing has been checked.</Empty>;
  return (
    <>
      {shown.map((verdict) => (
        <article key={JSON.stringify(verdict)} class="verdict">
          <h3>
            <Badge state={stateOf(verdict)} />{' '}
            {verdict.by === 'check' && [
              `${checkLabel(verdict)} `,
              <code key="command">{verdict.command}</code>,
            ]}
            {verdict.by === 'gate' && `gate: ${verdict.name}`}
            {verdict.by === 'reviewer' && `review, because ${verdict.about.join('; ')}`}
            {verdict.by === 'person' && 'approved by you'}
          </h3>
          {verdict.by === 'check' && files.includes(verdict.log) && <File name={`${name}/${verdict.log}`} />}
          {verdict.by === 'gate' && <p class="lines">{verdict.findings.join('\n')}</p>}
          {verdict.by === 'reviewer' &&
            (verdict.review ? (
              <Findings findings={verdict.review.findings} />
            ) : (
              <p>The reviewer gave no verdict.</p>
            ))}
        </article>
      ))}
    </>
  );
}

function Evidence({ attempt: { evidence, name, files } }: { attempt: AttemptView }) {
  const [file, setFile] = useState('');
  const claims = Object.entries(evidence?.claims ?? {}).map(([key, value]) => `${key}: ${value}`);
  const picker = (
    <select aria-label="File" value={file} onChange={({ currentTarget }) => setFile(currentTarget.value)}>
      <option value="">Choose one of {files.length}</option>
      {files.map((one) => (
        <option key={one}>{one}</option>
      ))}
    </select>
  );
  return (
    <>
      <Facts
        rows={[
          [
            'Hashes',
            evidence
              ? [<Badge key="state" state={evidence.state} />, ` ${evidence.problems.join('; ')}`]
              : 'not sealed',
          ],
          ['Commit', evidence?.commit && <code>{evidence.commit}</code>],
          ['Proof', evidence?.proof && PROOFS[evidence.proof]],
          ['Prompt', evidence?.preparedPromptOnly && PREPARED_ONLY],
          ['Manifest', evidence?.hash && <code>sha256:{evidence.hash}</code>],
          ['Unverified', claims.length > 0 && `The agent claims ${claims.join('; ')}`],
          ['Folder', <code key="folder">.ralph/history/{name}</code>],
          ['Files', picker],
        ]}
      />
      {file && <File key={file} name={`${name}/${file}`} />}
    </>
  );
}

export function Attempt({ attempt, live }: { attempt: AttemptView; live: boolean }) {
  const { name, number, outcome, unfinished, files, diagnosis, temporalUrl } = attempt;
  const present = Object.entries(FILES).filter(([, file]) => files.includes(file));
  const tabs = [number ? 'Checks' : 'Diagnosis', ...present.map(([tab]) => tab), 'Evidence'];
  const [chosen, choose] = useState<string>();
  const tab = chosen ?? (outcome?.kind === 'landed' && tabs.includes('Diff') ? 'Diff' : tabs[0]);
  const [, file] = present.find(([one]) => one === tab) ?? [];
  return (
    <>
      <p>
        {number && <Badge state={outcome?.kind ?? (live ? 'running' : 'interrupted')} />} {outcome?.reason}{' '}
        <ExternalLink url={temporalUrl}>Temporal</ExternalLink>
      </p>
      {unfinished && <p class="callout warn">{describeUnfinished(unfinished)}</p>}
      <div class="tabs">
        {tabs.map((one) => (
          <button key={one} type="button" aria-pressed={one === tab} onClick={() => choose(one)}>
            {one}
          </button>
        ))}
      </div>
      {tab === 'Checks' && <Verdicts attempt={attempt} />}
      {tab === 'Diagnosis' &&
        (diagnosis ? <DiagnosisFacts {...diagnosis} /> : <Empty>The agent gave no diagnosis.</Empty>)}
      {tab === 'Evidence' && <Evidence attempt={attempt} />}
      {file && <File key={file} name={`${name}/${file}`} live={live} />}
    </>
  );
}
