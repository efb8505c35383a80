import type { ComponentChildren } from 'preact';
import { describeBudget, describeUsage, formatDuration } from '../../../api/format/index.ts';
import type { RunOverview } from '../../../api/status/overview.ts';
import type { Status } from '../../../api/types.ts';
import { Button } from '../components/actions.tsx';
import { FormButton } from '../components/form.tsx';
import { BUDGET_FIELDS, StartButton } from './start.tsx';

function RaiseBudget({ status: { budget, usage }, spentMs }: { status: Status; spentMs: number }) {
  const limits = { maxCost: budget.costUsd, maxTokens: budget.tokens, maxTime: budget.timeMs };
  return (
    <FormButton
      action="raise_budget"
      primary
      title="Raise the budget"
      submit="Raise it and resume"
      about={`The budget is ${describeBudget(budget).join(', ')}. The run has used ${describeUsage(usage)}, in ${formatDuration(spentMs)}. Give the new total.`}
      fields={BUDGET_FIELDS.filter(({ name }) => limits[name as keyof typeof limits] !== null).map(
        (field) => ({ ...field, placeholder: '' }),
      )}
    >
      Raise the budget…
    </FormButton>
  );
}

export function RunControls({
  overview: { controls, clock },
  status,
}: {
  overview: RunOverview;
  status: Status;
}) {
  const buttons: Record<RunOverview['controls'][number], ComponentChildren> = {
    start: <StartButton key="start" primary={controls[0] === 'start'} />,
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
  return <div class="buttons">{controls.map((control) => buttons[control])}</div>;
}
