import { blockersOf, describeUnfinished, taskLabel, withFullStop } from '../../../api/format/index.ts';
import { costsOf, describeTotals, shortCommit } from '../../../api/status/costs.ts';
import type { TaskPage as Details } from '../../../api/status/views/task-page.ts';
import type { TaskView } from '../../../api/types.ts';
import { Card, Facts, MessageText, Problem, State, toneOf } from '../components/basic.tsx';
import { CopyButton } from '../components/copy.tsx';
import { DiagnosisFacts } from '../components/diagnosis.tsx';
import { Findings } from '../components/findings.tsx';
import { Markdown } from '../components/markdown.tsx';
import { TaskControls } from '../controls/task.tsx';
import { useRequest } from '../data/requests.ts';
import { folderOf, type RunData } from '../data/run.ts';
import { File } from '../files/file.tsx';
import { AgentOutput } from '../overview/agents.tsx';
import { Proof, WaitsFor } from '../overview/tasks.tsx';
import { capitalised, taskStateLabel } from '../wording.ts';
import { Attempts, mainAttempt } from './attempts.tsx';
import { Criteria } from './criteria.tsx';

function Heading({ run, view }: { run: RunData; view: TaskView }) {
  const { status, overview } = run;
  const blockers = blockersOf(status.tasks).get(view.id);
  return (
    <header class="heading">
      <div class="stack">
        <h2>
          <span class="dim">{view.id}</span> {view.title}
        </h2>
        <p class="buttons">
          <State state={view.status} label={taskStateLabel(view, status, overview.folders)} />
          <Proof task={view} />
          {view.commit && <code title={view.commit}>{shortCommit(view.commit)}</code>}
          <span class="dim">
            {blockers ? <WaitsFor blockers={blockers} /> : describeTotals(costsOf(view))}
          </span>
        </p>
      </div>
      {overview.current && <TaskControls task={view} run={run} />}
    </header>
  );
}

/** Why the task is not done, and where its work is. */
function Obstacle({ run, view }: { run: RunData; view: TaskView }) {
  const folder = folderOf(run, view.id);
  const { diagnosis } = run.status.deadLetters.find(({ taskId }) => taskId === view.id) ?? {};
  if (view.status === 'done' || !(view.reason || folder)) return null;
  const title = folder
    ? 'You have taken this task over'
    : view.status === 'running'
      ? 'Why the last attempt did not land'
      : 'Why it is not done';
  return (
    <Card title={title} tone={toneOf(view.status === 'dead_letter' ? 'failed' : 'blocked')}>
      {folder && (
        <p class="buttons">
          Work in <code>{folder}</code> <CopyButton text={folder} label="Copy the path" />
        </p>
      )}
      {view.reason && !(folder && taskLabel(view) === 'taken over') && (
        <p>
          <MessageText text={withFullStop(capitalised(view.reason))} />
        </p>
      )}
      {diagnosis && <DiagnosisFacts {...diagnosis} />}
      <Facts rows={[['Its work', !folder && view.ref && <code>git show {view.ref}</code>]]} />
    </Card>
  );
}

export function TaskPage({ run, id }: { run: RunData; id: string }) {
  const view = run.status.tasks.find((task) => task.id === id);
  const latest = run.events.findLast(
    (event) => 'taskId' in event && event.taskId === id && event.event !== 'text' && event.event !== 'tool',
  );
  const version = [
    view?.title,
    view?.status,
    view?.reason,
    view?.ledger.length,
    run.status.state,
    latest?.timestamp,
  ].join();
  const { value: details, error } = useRequest<Details>('task', { id, run: run.id }, version);
  if (!view) return <Problem message={`This run has no task ${id}.`} next="The overview lists its tasks." />;

  const { task, attempts = [], findings = [] } = details ?? {};
  const agents = run.status.agents.filter(({ taskId }) => taskId === id);
  const main = mainAttempt(attempts);
  // A task that has been reopened no longer has the work that once landed.
  const isDone = view.status === 'done';
  const unlanded = main?.outcome?.kind !== 'landed' && agents.length === 0 ? main : undefined;
  const changed = isDone ? attempts.findLast(({ outcome }) => outcome?.kind === 'landed') : unlanded;
  return (
    <>
      <Heading run={run} view={view} />
      {error && <Problem message={error.message} next={error.next} />}
      {view.status === 'done' && view.unfinished && (
        <p class="callout warn">{capitalised(describeUnfinished(view.unfinished))}</p>
      )}
      <Obstacle run={run} view={view} />
      <Criteria view={view} task={task} />
      {agents.length > 0 && (
        <Card title="Running now">
          {agents.map((agent) => (
            <AgentOutput key={agent.slot} run={run} agent={agent} />
          ))}
        </Card>
      )}
      {changed?.files.includes('diff.patch') && (
        <Card title={isDone ? 'Changes' : 'Changes that have not landed'}>
          <File key={changed.name} name={`${changed.name}/diff.patch`} />
        </Card>
      )}
      <Findings title="Review findings" findings={findings} />
      {(task?.description || task?.constraints[0]) && (
        <Card title="Description">
          <Markdown
            text={[task.description, task.constraints.map((text) => `- ${text}`).join('\n')].join('\n\n')}
          />
        </Card>
      )}
      <Attempts attempts={attempts} view={view} live={agents.length > 0} />
    </>
  );
}
