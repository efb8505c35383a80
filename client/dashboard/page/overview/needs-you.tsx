import { REMEDIES } from '../../../api/format/details.ts';
import { needsPerson, taskLabel } from '../../../api/format/index.ts';
import { Button } from '../components/actions.tsx';
import { Badge, Card, Facts, MessageText } from '../components/basic.tsx';
import { TaskControls } from '../components/controls.tsx';
import type { RunData } from '../data/run.ts';
import { Link } from '../route.tsx';

const SHOWN = 20;

/** The plan that is waiting for approval, with every command that it would run. */
function Proposal({
  proposal,
  gate,
}: {
  proposal: RunData['history']['proposal'];
  gate: RunData['overview']['gate'];
}) {
  const projectCheck = proposal?.projectCheck;
  return (
    <ul>
      {gate?.prd && (
        <li>
          <details>
            <summary>The PRD</summary>
            <pre>{gate.prd}</pre>
          </details>
        </li>
      )}
      {(gate ?? proposal)?.tasks.map((task) => (
        <li key={task.id}>
          <b>{task.id}</b> {task.title} {task.verify && <code>{task.verify}</code>}
          {'criteria' in task && <div class="dim">{task.criteria.join('; ')}</div>}
        </li>
      ))}
      {projectCheck && (
        <li>
          After each: <code>{projectCheck}</code>
        </li>
      )}
    </ul>
  );
}

export function NeedsYou({ run: { status, overview, history } }: { run: RunData }) {
  const { ending, state, undelivered } = status;
  const stuck = status.tasks.filter(needsPerson);
  const halted =
    ending && ending.reason !== 'set_aside' && ['needs_you', 'failed', 'interrupted'].includes(state);
  const notes = [
    halted && `${ending.message} ${ending.next}`,
    overview.trouble,
    undelivered,
    ...overview.handoffs.map(
      ({ taskId }) =>
        `The prompt for ${taskId} is waiting for your editor's chat. You can also copy it with \`ralph prompt --copy\`.`,
    ),
  ].flatMap((note) => note || []);
  if (stuck.length + notes.length === 0) return null;
  const gated = ending?.reason === 'approval';
  return (
    <Card title="What to do next" tone="warn">
      {notes.map((note) => (
        <p key={note}>
          <MessageText text={note} />
        </p>
      ))}
      {gated && status.pipeline?.phase === 'approve-plan' && (
        <Proposal proposal={history.proposal} gate={overview.gate} />
      )}
      {gated && overview.current && (
        <Button action="approve" input={{ seenPlan: overview.gate?.digest }} primary>
          Approve
        </Button>
      )}
      {stuck.slice(0, SHOWN).map((task) => {
        const { diagnosis, proposal } = status.deadLetters.find(({ taskId }) => taskId === task.id) ?? {};
        return (
          <article key={task.id} class="stuck">
            <div>
              <h3>
                <Badge state={task.status} label={taskLabel(task)} />{' '}
                <Link to={{ task: task.id }}>
                  {task.id} {task.title}
                </Link>
              </h3>
              <Facts
                rows={[
                  ['Why', task.reason ?? 'the plan gives no reason'],
                  ['Diagnosis', diagnosis?.summary],
                  ['Remedy', proposal && REMEDIES[proposal]],
                ]}
              />
            </div>
            {overview.current && <TaskControls task={task} status={status} />}
          </article>
        );
      })}
      {stuck.length > SHOWN && <p class="dim">{stuck.length - SHOWN} more are in the task list below.</p>}
    </Card>
  );
}
