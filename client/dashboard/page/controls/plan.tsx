import { FormButton } from '../components/form.tsx';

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
          {
            name: 'verify',
            label: "The task's own check, a shell command",
            placeholder: 'It should fail until the task is done',
          },
          {
            name: 'dependsOn',
            label: 'The tasks that must be done first',
            kind: 'list',
            placeholder: 'Such as T1, T2',
          },
        ]}
      >
        Add a task…
      </FormButton>
      <FormButton
        action="seed_tasks"
        title="Plan a feature"
        submit="Plan it"
        about="An agent reads the project and adds the tasks for the feature. This can take minutes."
        fields={[{ name: 'feature', label: 'The feature', kind: 'long', required: true }]}
      >
        Plan a feature…
      </FormButton>
    </div>
  );
}
