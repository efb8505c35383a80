import { REMEDIES } from '../../../api/format/details.ts';
import { blockersOf, listed, taskLabel } from '../../../api/format/index.ts';
import type { TaskView } from '../../../api/types.ts';
import { Button } from '../components/actions.tsx';
import { FormButton, type FormField } from '../components/form.tsx';
import { folderOf, type RunData } from '../data/run.ts';
import { go } from '../route.tsx';
import { newBudgetFields } from './budget.ts';

interface TaskProps {
  task: TaskView;
  run: RunData;
}

/** A task is the person's from the moment that its agent is stopped, which is before its folder is ready. */
const isTakenOver = ({ task, run }: TaskProps): boolean =>
  task.status !== 'running' && (taskLabel(task) === 'taken over' || !!folderOf(run, task.id));

/** No agent can start on a spent budget, so a form that starts one also asks for a new budget. */
const budgetIfSpent = ({ status, overview }: RunData): FormField[] =>
  overview.budgetSpent ? newBudgetFields(status.budget) : [];

function Redo({ task: { id }, run }: TaskProps) {
  return (
    <FormButton
      action="redo"
      input={{ taskId: id }}
      title={`Redo ${id}`}
      submit="Build it again"
      about="An agent builds the task again, as a new commit. The work of later tasks is kept."
      fields={[
        { name: 'hint', label: 'What should be different this time?', kind: 'long' },
        ...budgetIfSpent(run),
      ]}
    >
      Redo…
    </FormButton>
  );
}

function TryAgain({ task, run }: TaskProps) {
  const { question } = run.status.deadLetters.find(({ taskId }) => taskId === task.id) ?? {};
  const takenOver = isTakenOver({ task, run });
  const verb = takenOver ? 'Hand back' : question ? 'Answer' : 'Try again';
  return (
    <FormButton
      action="requeue"
      input={{ taskId: task.id }}
      primary={!takenOver}
      title={`${task.id} ${task.title}`}
      submit={verb === 'Answer' ? 'Send the answer' : verb}
      about="An agent continues from the work so far, with new attempts."
      fields={[
        {
          name: 'hint',
          label: question ?? 'A hint for the agent, if you have one',
          kind: 'long',
          required: !!question && !takenOver,
        },
        ...budgetIfSpent(run),
      ]}
    >
      {verb}…
    </FormButton>
  );
}

function Skip({ task: { id, title }, run: { status } }: TaskProps) {
  const waiting = status.tasks.filter(({ edges }) => edges?.dependsOn.includes(id)).map((task) => task.id);
  const followers = waiting.length > 0 ? ` ${listed(waiting)} will go ahead without it.` : '';
  return (
    <FormButton
      action="skip"
      input={{ taskId: id }}
      title={`Skip ${id}?`}
      submit="Skip the task"
      about={`“${title}” is marked as skipped in the plan, and no agent works on it.${followers}`}
    >
      Skip…
    </FormButton>
  );
}

export function TaskControls({ task, run }: TaskProps) {
  const { status } = run;
  const { id, status: state } = task;
  const { proposal, approvable } = status.deadLetters.find(({ taskId }) => taskId === id) ?? {};
  const input = { taskId: id };
  const hasRun = status.runId !== null;
  const takenOver = isTakenOver({ task, run });
  const isOpen = state !== 'done' && state !== 'skipped';
  const mayTakeOver =
    hasRun && isOpen && !takenOver && (state !== 'todo' || !blockersOf(status.tasks).has(id));
  return (
    <div class="buttons">
      {hasRun && state === 'done' && <Redo task={task} run={run} />}
      {takenOver && folderOf(run, id) && (
        <Button
          action="hand_in"
          input={input}
          primary
          title="Checks and reviews your work, and lands it if it passes"
        >
          Hand in
        </Button>
      )}
      {hasRun && ['dead_letter', 'blocked', 'skipped'].includes(state) && <TryAgain task={task} run={run} />}
      {(proposal || approvable) && (
        <Button
          action="approve"
          input={input}
          title={
            approvable
              ? "Lands the work without a reviewer's approval"
              : proposal
                ? `Will ${REMEDIES[proposal]}`
                : ''
          }
        >
          {approvable ? 'Approve its work' : 'Approve the remedy'}
        </Button>
      )}
      {mayTakeOver && (
        <FormButton
          action="take_over"
          input={input}
          title={`Take over ${id}?`}
          submit="Take it over"
          about="You get a folder with the work so far, set up and ready to run. No agent works on the task until you hand it back."
          onDone={() => go({ task: id })}
        >
          Take over…
        </FormButton>
      )}
      {isOpen && <Skip task={task} run={run} />}
    </div>
  );
}
