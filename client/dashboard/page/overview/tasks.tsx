import { useMemo, useState } from 'preact/hooks';
import { type Blockers, blockersOf, needsPerson, PROOFS, plural } from '../../../api/format/index.ts';
import { costsOf, shortCommit, totalsCells } from '../../../api/status/costs.ts';
import type { TaskView } from '../../../api/types.ts';
import { Card, Empty, State } from '../components/basic.tsx';
import { type Column, Table } from '../components/table.tsx';
import { PlanControls } from '../controls/plan.tsx';
import type { RunData } from '../data/run.ts';
import { Link } from '../route.tsx';
import { taskStateLabel } from '../wording.ts';

const TASKS_PER_PAGE = 100;
const BLOCKERS_SHOWN = 5;

export function WaitsFor({ blockers: { taskIds, stage } }: { blockers: Blockers }) {
  const links = taskIds.slice(0, BLOCKERS_SHOWN).map((id, index) => [
    index > 0 && ', ',
    <Link key={id} to={{ task: id }}>
      {id}
    </Link>,
  ]);
  return (
    <>
      Waits for {stage === null ? links : `phase ${stage}`}
      {taskIds.length > BLOCKERS_SHOWN && ` and ${taskIds.length - BLOCKERS_SHOWN} more`}
    </>
  );
}

export function Proof({ task: { proof, unfinished } }: { task: TaskView }) {
  if (!proof) return null;
  const doubtful = proof === 'unproved' || unfinished;
  return (
    <span class={`badge ${doubtful ? 'warn' : proof === 'tested' ? 'good' : 'calm'}`}>
      {PROOFS[proof]}
      {unfinished && ', builder unfinished'}
    </span>
  );
}

function TaskTitle({ task, blockers }: { task: TaskView; blockers: Blockers | undefined }) {
  const { id, title, status, reason, attempts } = task;
  const note =
    status === 'done'
      ? attempts > 1 && plural(attempts, 'attempt')
      : reason && (needsPerson(task) ? reason : `Last attempt: ${reason}`);
  return (
    <>
      <Link to={{ task: id }} class="plain">
        <span class="id">{id}</span> {title}
      </Link>{' '}
      {(blockers || note) && <span class="note">{blockers ? <WaitsFor blockers={blockers} /> : note}</span>}
    </>
  );
}

export function Tasks({ run: { status, overview } }: { run: RunData }) {
  const [filter, setFilter] = useState('');
  const [shown, setShown] = useState(TASKS_PER_PAGE);
  const blockers = useMemo(() => blockersOf(status.tasks), [status]);
  const found = status.tasks.filter((task) =>
    `${task.id} ${task.title} ${taskStateLabel(task, status, overview.folders)} ${task.proof ?? ''}`
      .toLowerCase()
      .includes(filter.toLowerCase()),
  );
  const columns: Column<TaskView>[] = [
    {
      title: 'Status',
      cell: (task) => <State state={task.status} label={taskStateLabel(task, status, overview.folders)} />,
    },
    {
      title: 'Task',
      kind: 'main',
      cell: (task) => <TaskTitle task={task} blockers={blockers.get(task.id)} />,
    },
    { title: 'Proof', cell: (task) => task.proof && <Proof task={task} /> },
    { title: 'Time', kind: 'number', cell: (task) => totalsCells(costsOf(task))[2] },
    { title: 'Cost', kind: 'number', cell: (task) => totalsCells(costsOf(task))[0] },
    { title: 'Commit', cell: ({ commit }) => commit && <code>{shortCommit(commit)}</code> },
  ];
  const tools = (
    <>
      <input
        type="search"
        aria-label="Filter the tasks"
        placeholder="Filter the tasks"
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      {overview.current && !overview.named && <PlanControls />}
    </>
  );
  return (
    <Card title="Tasks" count={status.tasks.length} aside={tools}>
      {found.length === 0 && <Empty>{filter ? 'No task matches.' : 'The plan has no tasks yet.'}</Empty>}
      <Table rows={found.slice(0, shown)} columns={columns} keyOf={({ id }) => id} />
      {found.length > shown && (
        <button type="button" onClick={() => setShown(shown * 4)}>
          Show more of the {found.length}
        </button>
      )}
    </Card>
  );
}
