import { useState } from 'preact/hooks';
import { describeCriterion, PROOFS, taskLabel } from '../../../api/format/index.ts';
import { costsOf, describeTotals, shortCommit } from '../../../api/status/costs.ts';
import type { TaskResponse } from '../../server/server.ts';
import { Badge, Card, DiagnosisFacts, Empty, Facts, Problem, toneOf } from '../components/basic.tsx';
import { TaskControls } from '../components/controls.tsx';
import { useRequest } from '../data/requests.ts';
import type { RunData } from '../data/run.ts';
import { eventsOf, Stream } from '../overview/agents.tsx';
import { Link } from '../route.tsx';
import { Attempt } from './attempt.tsx';

const bullets = (items: readonly string[] = []) =>
  items.length > 0 && (
    <ul>
      {items.map((item) => (
        <li key={item}>{item}</li>
      ))}
    </ul>
  );

export function TaskPage({ run, id }: { run: RunData; id: string }) {
  const { status, overview } = run;
  const view = status.tasks.find((task) => task.id === id);
  const latest = run.events.findLast(
    (event) => 'taskId' in event && event.taskId === id && event.event !== 'text' && event.event !== 'tool',
  );
  const { value, error } = useRequest<TaskResponse>(
    'task',
    { id, run: run.id },
    `${view?.status} ${latest?.timestamp}`,
  );
  const [chosen, choose] = useState<string>();
  if (!view) return <Problem message={`This run has no task ${id}.`} next="The overview lists its tasks." />;

  // Compare titles, because the current plan may use this id for a different task.
  const task = value?.task?.title === view.title ? value.task : undefined;
  const attempts = value?.attempts ?? [];
  const attempt =
    attempts.find(({ name }) => name === chosen) ??
    attempts.findLast(({ number, outcome }) => number && outcome?.kind !== 'not_chosen');
  const agent = status.agents.find(({ taskId }) => taskId === id);
  const diagnosis = status.deadLetters.find(({ taskId }) => taskId === id)?.diagnosis;
  const before = task?.dependsOn.map((other) => [
    <Link key={other} to={{ task: other }}>
      {other}
    </Link>,
    ' ',
  ]);
  return (
    <>
      <Card
        title={`${id} ${view.title}`}
        tone="titled"
        aside={[
          <Badge key="state" state={view.status} label={taskLabel(view)} />,
          overview.current && <TaskControls key="controls" task={view} status={status} />,
        ]}
      >
        {task?.description && <p class="lines">{task.description}</p>}
        <Facts
          rows={[
            ['Why', view.status !== 'done' && view.reason],
            ['Proof', view.proof && PROOFS[view.proof]],
            ['Commit', view.commit && <code>{shortCommit(view.commit)}</code>],
            ['Used', describeTotals(costsOf(view))],
            ['Criteria', bullets(view.criteria.map(describeCriterion))],
            ['Builder', view.unfinished && `unfinished: ${view.unfinished}`],
            ['Check', task?.verify && <code>{task.verify}</code>],
            ['After', before?.length ? before : null],
            [
              'Acceptance',
              bullets(
                task?.acceptance.filter((text) => !view.criteria.some(({ criterion }) => criterion === text)),
              ),
            ],
            ['Constraints', bullets(task?.constraints)],
            ['Work', view.ref && <code>git show {view.ref}</code>],
          ]}
        />
        {diagnosis && <DiagnosisFacts {...diagnosis} />}
        {agent && <Stream events={eventsOf(run, id, agent.since)} />}
      </Card>
      {error && <Problem message={error.message} next={error.next} />}
      {value && (
        <Card
          title="Attempts"
          aside={
            <div class="buttons">
              {attempts.map(({ name, number, outcome }) => (
                <button
                  key={name}
                  type="button"
                  aria-pressed={name === attempt?.name}
                  onClick={() => choose(name)}
                >
                  <span class={`dot ${toneOf(outcome?.kind ?? 'running')}`} />{' '}
                  {number ? `Attempt ${number}` : 'Diagnosis'}
                </button>
              ))}
            </div>
          }
        >
          {attempt ? (
            <Attempt key={attempt.name} attempt={attempt} live={!!agent && attempt === attempts.at(-1)} />
          ) : (
            <Empty>This task has no recorded attempts.</Empty>
          )}
        </Card>
      )}
    </>
  );
}
