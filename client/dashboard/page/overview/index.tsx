import type { TracedFinding } from '../../../api/status/views/findings.ts';
import { Findings } from '../components/findings.tsx';
import { useRequest } from '../data/requests.ts';
import { type RunData, versionOf } from '../data/run.ts';
import { Agents } from './agents.tsx';
import { Gate } from './gate.tsx';
import { NeedsYou } from './needs-you.tsx';
import { Phases, Summary } from './summary.tsx';
import { Tasks } from './tasks.tsx';
import { Warnings } from './warnings.tsx';

function BranchFindings({ run }: { run: RunData }) {
  const { value = [] } = useRequest<TracedFinding[]>('findings', { run: run.id }, versionOf(run.status));
  return <Findings title="Review of the branch" findings={value} />;
}

export function Overview({ run }: { run: RunData }) {
  const { gate, stopCode } = run.overview;
  if (gate && stopCode === 'plan_approval')
    return (
      <>
        <Phases run={run} />
        <Gate run={run} gate={gate} />
      </>
    );
  return (
    <>
      <NeedsYou run={run} />
      <Phases run={run} />
      <Summary run={run} />
      <Warnings warnings={run.history.warnings} />
      <Agents run={run} />
      {run.status.pipeline && <BranchFindings run={run} />}
      <Tasks run={run} />
    </>
  );
}
