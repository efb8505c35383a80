import { REMEDIES } from '../../../api/format/details.ts';
import { needsPerson, taskLabel, withFullStop } from '../../../api/format/index.ts';
import type { TaskView } from '../../../api/types.ts';
import { Button } from '../components/actions.tsx';
import { Card, MessageText, StateIcon } from '../components/basic.tsx';
import { TaskControls } from '../controls/task.tsx';
import { folderOf, type RunData } from '../data/run.ts';
import { Link } from '../route.tsx';
import { capitalised, describeEnding } from '../wording.ts';
import { RejectButton } from './gate.tsx';

const SHOWN = 20;

/** Whether the run itself, and not only some of its tasks, waits for a person. */
export function haltsRun({ status: { ending, state }, overview }: RunData): boolean {
  if (!ending || !overview.current || ending.reason === 'set_aside') return false;
  return ending.reason === 'budget' || ['needs_you', 'failed', 'interrupted'].includes(state);
}

function SetAsideTask({ task, run }: { task: TaskView; run: RunData }) {
  const { status, overview } = run;
  const folder = folderOf(run, task.id);
  const { diagnosis, proposal } = status.deadLetters.find(({ taskId }) => taskId === task.id) ?? {};
  return (
    <li>
      <StateIcon state={task.status} />
      <div>
        <h3>
          <Link to={{ task: task.id }}>
            {task.id} {task.title}
          </Link>
        </h3>
        <p>
          <MessageText text={withFullStop(capitalised(task.reason ?? taskLabel(task)))} />
        </p>
        {folder && (
          <p class="dim">
            You are working on it in <code>{folder}</code>
          </p>
        )}
        {diagnosis && <p class="dim">Diagnosis: {diagnosis.summary}</p>}
        {proposal && <p class="dim">The remedy would {REMEDIES[proposal]}.</p>}
      </div>
      {overview.current && <TaskControls task={task} run={run} />}
    </li>
  );
}

export function NeedsYou({ run }: { run: RunData }) {
  const { status, overview } = run;
  const { current, stopCode, backlog, pulls } = overview;
  const tasks = status.tasks.filter(needsPerson);
  const notes = [
    overview.trouble,
    current && status.undelivered,
    ...overview.handoffs.map(
      ({ taskId }) =>
        `The prompt for ${taskId} is waiting for your editor's chat. You can also copy it with \`ralph prompt --copy\`.`,
    ),
  ].flatMap((note) => note || []);
  const issues = run.id ? [] : (backlog?.issues ?? []).filter((issue) => issue.needsPerson);
  const ownPulls = run.id
    ? []
    : pulls.filter((pull) => pull.needsPerson && !issues.some(({ number }) => number === pull.issue));
  const halted = haltsRun(run);
  const count = Number(halted) + notes.length + tasks.length + issues.length + ownPulls.length;
  if (count === 0) return null;
  return (
    <Card title={current ? 'Needs you' : 'Set aside'} count={count} tone="warn">
      <ul class="rows">
        {halted && (
          <li>
            <StateIcon state={status.state === 'failed' ? 'failed' : 'needs_you'} />
            <p class="lines">
              <MessageText text={describeEnding(status, stopCode)} />
            </p>
            {stopCode === 'invalid_draft' && <RejectButton />}
            {stopCode === 'push_approval' && (
              <Button action="approve" primary>
                Approve the push
              </Button>
            )}
          </li>
        )}
        {notes.map((note) => (
          <li key={note}>
            <StateIcon state="needs_you" />
            <p>
              <MessageText text={note} />
            </p>
          </li>
        ))}
        {tasks.slice(0, SHOWN).map((task) => (
          <SetAsideTask key={task.id} task={task} run={run} />
        ))}
        {[...issues, ...ownPulls].map(({ url, number, title, summary }) => (
          <li key={url}>
            <StateIcon state="needs_you" />
            <div>
              <h3>
                <Link to={{ page: 'backlog' }}>
                  #{number} {title}
                </Link>
              </h3>
              <p>
                <MessageText text={summary} />
              </p>
            </div>
          </li>
        ))}
      </ul>
      {tasks.length > SHOWN && <p class="dim">{tasks.length - SHOWN} more are in the task list below.</p>}
    </Card>
  );
}
