import type { TaskPage } from '../../../api/status/views/task-page.ts';
import type { TaskView } from '../../../api/types.ts';
import { Card, StateIcon, WithCode } from '../components/basic.tsx';

/** A landed task's criteria with what proved each, or else those that it will have to meet. */
export function Criteria({ view, task }: { view: TaskView; task: TaskPage['task'] | undefined }) {
  const rows =
    view.criteria.length > 0
      ? view.criteria.map(({ criterion, evidence }) => ({
          criterion,
          state: evidence === null ? 'blocked' : 'done',
          evidence: evidence ?? 'Nothing proved this.',
        }))
      : (task?.criteria ?? []).map((criterion) => ({ criterion, state: 'todo', evidence: '' }));
  if (rows.length === 0 && !task?.verify) return null;
  return (
    <Card title="Criteria">
      <ul class="rows">
        {rows.map(({ criterion, state, evidence }) => (
          <li key={criterion}>
            <StateIcon state={state} />
            <div>
              <p>
                <WithCode text={criterion} />
              </p>
              {evidence && (
                <p class="dim">
                  <WithCode text={evidence} />
                </p>
              )}
            </div>
          </li>
        ))}
      </ul>
      {task?.verify && view.proof !== 'tested' && (
        <p class="dim">
          The task's own check is <code>{task.verify}</code>
        </p>
      )}
    </Card>
  );
}
