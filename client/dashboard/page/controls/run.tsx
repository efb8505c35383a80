import type { ComponentChildren } from 'preact';
import { describeBudget, describeUsage, formatDuration } from '../../../api/format/index.ts';
import type { RunOverview } from '../../../api/status/views/overview.ts';
import type { Status } from '../../../api/types.ts';
import { Button } from '../components/actions.tsx';
import { FormButton } from '../components/form.tsx';
import { newBudgetFields } from './budget.ts';
import { StartButton } from './start.tsx';

function RaiseBudget({ status: { budget, usage }, spentMs }: { status: Status; spentMs: number }) {
  return (
    <FormButton
      action="raise_budget"
      primary
      title="Raise the budget"
      submit="Raise it and resume"
      about={`The budget is ${describeBudget(budget).join(', ')}. The run has used ${describeUsage(usage)}, in ${formatDuration(spentMs)}. Give the new total.`}
      fields={newBudgetFields(budget)}
    >
      Raise the budget…
    </FormButton>
  );
}

export function RunControls({
  overview: { controls, clock, current, named },
  status,
}: {
  overview: RunOverview;
  status: Status;
}) {
  const buttons: Record<RunOverview['controls'][number], ComponentChildren> = {
    start:
      controls[0] === 'start' ? (
        <StartButton key="start" primary label="Start…" />
      ) : (
        <StartButton key="start" label="Start with changes…" />
      ),
    raise_budget: <RaiseBudget key="raise" status={status} spentMs={clock.spentMs} />,
    resume: (
      <Button key="resume" action="resume" primary title="Goes on with the same options and the same budget">
        Resume
      </Button>
    ),
    pause: (
      <Button key="pause" action="pause" title="Lets the running attempts finish, and starts no new one">
        Pause
      </Button>
    ),
    stop: (
      <Button key="stop" action="stop" title="Ends the run once the running attempts have finished">
        Stop
      </Button>
    ),
    stop_now: (
      <Button
        key="now"
        action="stop"
        input={{ now: true }}
        title="Ends the agents at once, and keeps their work"
      >
        Stop now
      </Button>
    ),
  };
  const isFinished = status.state === 'done' && controls.length === 0 && current && !named;
  return (
    <div class="buttons">
      {controls.map((control) => buttons[control])}
      {isFinished && <StartButton label="Run another plan…" asksForPlan />}
    </div>
  );
}
