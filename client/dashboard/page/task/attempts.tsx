import { useState } from 'preact/hooks';
import type { AttemptView } from '../../../api/evidence/attempts.ts';
import { describeUnfinished } from '../../../api/format/index.ts';
import { describeAgentCall } from '../../../api/status/costs.ts';
import type { TaskView } from '../../../api/types.ts';
import { Badge, Card, Empty, ExternalLink, StateIcon } from '../components/basic.tsx';
import { DiagnosisFacts } from '../components/diagnosis.tsx';
import { File } from '../files/file.tsx';
import { capitalised } from '../wording.ts';
import { Evidence } from './evidence.tsx';
import { Verdicts } from './verdicts.tsx';

type Entry = TaskView['ledger'][number];
const FILES = { Prompt: 'prompt.md', Transcript: 'transcript.log', Diff: 'diff.patch' };

/** The latest attempt that counts for the task. */
export const mainAttempt = (attempts: readonly AttemptView[]): AttemptView | undefined =>
  attempts.findLast(({ number, outcome }) => number && outcome?.kind !== 'not_chosen');

const runOf = ({ name }: AttemptView): string | undefined => name.split('/')[0];

function stateOf({ number, outcome }: AttemptView, live: boolean): string {
  return number ? (outcome?.kind ?? (live ? 'running' : 'interrupted')) : 'diagnosed';
}

function Attempt({
  attempt,
  entry,
  live,
}: {
  attempt: AttemptView;
  entry: Entry | undefined;
  live: boolean;
}) {
  const { name, number, outcome, unfinished, files, diagnosis, temporalUrl } = attempt;
  const present = Object.entries(FILES).filter(([, file]) => files.includes(file));
  const tabs = [number ? 'Checks' : 'Diagnosis', ...present.map(([tab]) => tab), 'Evidence'];
  const [tab, choose] = useState(tabs[0]);
  const [, file] = present.find(([one]) => one === tab) ?? [];
  return (
    <>
      <p>
        {number && <Badge state={stateOf(attempt, live)} />} {capitalised(outcome?.reason ?? '')}
      </p>
      <p class="dim">
        {entry?.calls.map((call) => `${capitalised(describeAgentCall(call))}. `)}
        {temporalUrl && <ExternalLink url={temporalUrl}>Open in Temporal</ExternalLink>}
      </p>
      {number && outcome && !files.includes(FILES.Prompt) && (
        <p class="dim">
          No builder ran in this attempt. Its work was handed in, or kept from the one before.
        </p>
      )}
      {unfinished && <p class="callout warn">{capitalised(describeUnfinished(unfinished))}</p>}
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
      {file && <File key={file} name={`${name}/${file}`} live={live && !outcome} />}
    </>
  );
}

export function Attempts({
  attempts,
  view,
  live,
}: {
  attempts: readonly AttemptView[];
  view: TaskView;
  live: boolean;
}) {
  const [chosen, choose] = useState<string>();
  const shown = attempts.find(({ name }) => name === chosen) ?? mainAttempt(attempts) ?? attempts.at(-1);
  if (!shown) return null;
  const entryOf = ({ name }: AttemptView): Entry | undefined =>
    view.ledger.find((entry) => entry.name === name);
  // An attempt that was interrupted keeps its number in the next run, and a task that is redone starts again at 1.
  const runs = [...new Set(attempts.map(runOf))];
  const isAmbiguous = (attempt: AttemptView): boolean =>
    attempts.some(
      (other) => other.number && other.number === attempt.number && runOf(other) !== runOf(attempt),
    );
  const buttons = attempts.map((attempt) => {
    const { name, number } = attempt;
    const candidate = entryOf(attempt)?.candidate;
    return (
      <button key={name} type="button" aria-pressed={attempt === shown} onClick={() => choose(name)}>
        <StateIcon state={stateOf(attempt, live)} /> {number ? `Attempt ${number}` : 'Diagnosis'}
        {candidate && `, candidate ${candidate}`}
        {isAmbiguous(attempt) && `, run ${runs.indexOf(runOf(attempt)) + 1}`}
      </button>
    );
  });
  return (
    <Card title="Attempts" aside={<div class="buttons">{buttons}</div>}>
      <Attempt key={shown.name} attempt={shown} entry={entryOf(shown)} live={live} />
    </Card>
  );
}
