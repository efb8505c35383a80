import type { Status, TaskView } from '../../../api/types.ts';
import { Button, FormButton } from './actions.tsx';

export function RunControls({ status: { state, ending, pipeline, tasks } }: { status: Status }) {
  const open = ending === null && state !== 'idle';
  const resumable =
    ['paused', 'waiting', 'stopping', 'interrupted'].includes(state) ||
    ending?.reason === 'provider' ||
    (!!pipeline && state === 'stopped');
  const startable =
    !open && !resumable && state !== 'needs_you' && tasks.some((task) => task.status === 'todo');
  return (
    <div class="buttons">
      {startable && (
        <FormButton
          action="start_run"
          primary
          title="Start a run"
          submit="Start the run"
          fields={[
            { name: 'parallel', label: 'Agents at once', kind: 'number' },
            {
              name: 'iterations',
              label: 'Maximum attempts (leave empty to run the whole plan)',
              kind: 'number',
            },
            { name: 'noReview', label: 'No reviewer: land tasks as unproved', kind: 'checkbox' },
          ]}
        >
          Start…
        </FormButton>
      )}
      {resumable && (
        <Button action="resume" primary>
          Resume
        </Button>
      )}
      {(state === 'running' || state === 'waiting') && <Button action="pause">Pause</Button>}
      {((open && state !== 'stopping') || state === 'needs_you') && <Button action="stop">Stop</Button>}
      {open && (
        <Button action="stop" input={{ now: true }}>
          Stop now
        </Button>
      )}
    </div>
  );
}

export function TaskControls({ task: { id, status: state }, status }: { task: TaskView; status: Status }) {
  const deadLetter = status.deadLetters.find(({ taskId }) => taskId === id);
  const input = { taskId: id };
  return (
    <div class="buttons">
      {['dead_letter', 'blocked', 'skipped'].includes(state) && (
        <FormButton
          action="requeue"
          input={input}
          primary
          title={`Requeue ${id}`}
          submit="Requeue"
          fields={[
            {
              name: 'hint',
              label: deadLetter?.question ?? 'A hint for the agent, if you have one',
              kind: 'long',
            },
          ]}
        >
          {deadLetter?.question ? 'Answer…' : 'Requeue…'}
        </FormButton>
      )}
      {(deadLetter?.proposal || deadLetter?.approvable) && (
        <Button action="approve" input={input}>
          {deadLetter.approvable ? 'Approve its work' : 'Approve the remedy'}
        </Button>
      )}
      {state !== 'done' && state !== 'skipped' && (
        <Button action="skip" input={input}>
          Skip
        </Button>
      )}
    </div>
  );
}

export function PlanControls() {
  return (
    <div class="buttons">
      <FormButton
        action="add_task"
        title="Add a task"
        submit="Add the task"
        fields={[
          { name: 'title', label: 'Title', required: true },
          { name: 'notes', label: 'Extra information for the agent', kind: 'long' },
          { name: 'verify', label: "The task's own check, a shell command" },
          {
            name: 'dependsOn',
            label: 'The tasks that must be done first, separated by commas',
            kind: 'list',
          },
        ]}
      >
        Add…
      </FormButton>
      <FormButton
        action="seed_tasks"
        title="Have an agent add tasks"
        submit="Plan it"
        fields={[{ name: 'feature', label: 'The feature', kind: 'long', required: true }]}
      >
        Seed…
      </FormButton>
    </div>
  );
}
