// The plan that waits for approval, with every command that it would run.
import { useRef } from 'preact/hooks';
import { describeUsage, listed, plural, tokensOf } from '../../../api/format/index.ts';
import type { PlanAtGate } from '../../../api/pipeline/gate.ts';
import { Button } from '../components/actions.tsx';
import { Card, Facts } from '../components/basic.tsx';
import { FormButton } from '../components/form.tsx';
import { Markdown } from '../components/markdown.tsx';
import type { RunData } from '../data/run.ts';
import { TaskGraph } from '../graph/index.tsx';

export function RejectButton() {
  return (
    <FormButton
      action="reject_draft"
      title="Send the plan back"
      submit="Send it to the planner"
      about="The planner revises the draft, which then waits for you again."
      fields={[{ name: 'hint', label: 'What should change?', kind: 'long', required: true }]}
    >
      Reject…
    </FormButton>
  );
}

export function Gate({ run: { status, overview }, gate }: { run: RunData; gate: PlanAtGate }) {
  const { file, prd, tasks, digest, isDraft } = gate;
  const first = useRef(digest);
  const buttons = (
    <div class="buttons">
      <Button action="approve" input={{ seenPlan: digest }} primary>
        Approve
      </Button>
      {isDraft && <RejectButton />}
    </div>
  );
  return (
    <>
      <Card title="The plan waits for your approval" tone="warn" aside={buttons}>
        {first.current !== digest && (
          <p class="callout warn" role="alert">
            The plan has changed while this page was open. This is the new version.
          </p>
        )}
        <Facts
          rows={[
            ['Plan', `${plural(tasks.length, 'task')}, to land on ${status.branch}`],
            ['To edit it', <code key="file">{file}</code>],
            ['Project check', overview.projectCheck && <code>{overview.projectCheck}</code>],
            ['Used so far', tokensOf(status.usage) > 0 && describeUsage(status.usage)],
          ]}
        />
      </Card>
      <div class="pair">
        <Card title="Tasks" count={tasks.length}>
          <ol class="rows">
            {tasks.map(({ id, title, description, criteria, verify, dependsOn }) => (
              <li key={id}>
                <b class="id">{id}</b>
                <div class="stack">
                  <h3>
                    {title} {dependsOn.length > 0 && <span class="dim">after {listed(dependsOn, 10)}</span>}
                  </h3>
                  {description && <Markdown text={description} />}
                  {criteria.length > 0 && (
                    <ul aria-label="Criteria">
                      {criteria.map((criterion) => (
                        <li key={criterion}>{criterion}</li>
                      ))}
                    </ul>
                  )}
                  {verify ? (
                    <pre class="command">{verify}</pre>
                  ) : (
                    <p class="dim">It has no check of its own.</p>
                  )}
                </div>
              </li>
            ))}
          </ol>
        </Card>
        {prd && (
          <Card title="PRD">
            <Markdown text={prd} />
          </Card>
        )}
      </div>
      {status.tasks.some(({ edges }) => edges) && <TaskGraph tasks={status.tasks} />}
    </>
  );
}
