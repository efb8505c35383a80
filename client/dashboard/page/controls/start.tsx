import { useEffect, useState } from 'preact/hooks';
import type { StartPreview } from '../../../api/actions/start-form.ts';
import {
  describeUsage,
  MOST_AGENTS,
  PROVIDER_NAMES,
  SETTINGS_RISK,
  tokensOf,
} from '../../../api/format/index.ts';
import { Button } from '../components/actions.tsx';
import { Facts, MessageText, Problem } from '../components/basic.tsx';
import {
  Field,
  FormDialog,
  type FormField,
  type FormTexts,
  fieldValue,
  withLabels,
} from '../components/form.tsx';
import { call, type RequestError } from '../data/requests.ts';
import { BUDGET_FIELDS } from './budget.ts';

const TYPING_MS = 400;
const DEFAULT = 'Default';
const AGENT_NAMES: Record<string, string> = { command: 'A command of your own', ide: "Your editor's chat" };

const PLAN: FormField = {
  name: 'plan',
  label: "The plan's file",
  wide: true,
  required: true,
  placeholder: 'Such as plan.md',
};

const FIELDS: FormField[] = [
  {
    name: 'provider',
    label: 'Agent',
    choices: [
      ['', DEFAULT],
      ...PROVIDER_NAMES.map((name): [string, string] => [name, AGENT_NAMES[name] ?? name]),
    ],
  },
  { name: 'model', label: 'Model', placeholder: DEFAULT },
  { name: 'parallel', label: 'Agents at once', kind: 'count', max: MOST_AGENTS, placeholder: DEFAULT },
  { name: 'agentCommand', label: "The agent's command", wide: true, placeholder: DEFAULT },
  {
    name: 'verify',
    label: 'The check, a shell command',
    wide: true,
    placeholder: 'From the settings, or detected',
  },
  {
    name: 'review',
    label: 'Review',
    choices: [
      ['', DEFAULT],
      ['each', 'Every task'],
      ['off', 'None: land unproved'],
    ],
  },
  { name: 'candidates', label: 'Candidates per attempt', kind: 'count', placeholder: DEFAULT },
  {
    name: 'iterations',
    label: 'Stop after this many attempts',
    kind: 'count',
    placeholder: 'The whole plan',
  },
  ...Object.values(BUDGET_FIELDS),
];

/** What the server says of a run with these changes. It asks again when typing pauses. */
function usePreview(changes: object, version: number): { preview?: StartPreview; error?: RequestError } {
  const [answer, setAnswer] = useState<{ preview?: StartPreview; error?: RequestError }>({});
  const body = JSON.stringify(changes);
  useEffect(() => {
    let wanted = true;
    const ask = (): unknown =>
      call<StartPreview>('preview', {}, { body: JSON.parse(body) }).then(
        (preview) => wanted && setAnswer({ preview }),
        (error) => wanted && setAnswer(({ preview }) => ({ preview, error })),
      );
    const timer = setTimeout(ask, body === '{}' ? 0 : TYPING_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [body, version]);
  return answer;
}

function Preview({
  preview: { rows, warnings, problem, spent, untrusted },
  onTrust,
}: {
  preview: StartPreview;
  onTrust(): void;
}) {
  if (untrusted.length > 0)
    return (
      <div class="callout warn stack">
        <p>This repository's settings need your consent. {SETTINGS_RISK}</p>
        <pre>{untrusted.join('\n')}</pre>
        <Button action="trust" input={{ shown: untrusted }} onDone={onTrust}>
          Trust these settings
        </Button>
      </div>
    );
  if (problem) return <Problem {...problem} />;
  const used =
    spent &&
    (tokensOf(spent) > 0 || !!spent.costUsd) &&
    `${describeUsage(spent)}, by the run that this one continues`;
  return (
    <section class="preview" aria-label="What the run will use">
      <Facts
        rows={[
          ...rows.map(([label, text]): [string, preact.JSX.Element] => [
            label,
            <MessageText key={label} text={text} />,
          ]),
          ['Spent', used],
        ]}
      />
      {warnings.map((warning) => (
        <p key={warning} class="callout warn">
          <MessageText text={warning} />
        </p>
      ))}
    </section>
  );
}

function StartDialog({ fields, onClose }: { fields: FormField[]; onClose(): void }) {
  // Only the changes are sent, because the values that the page was given have their secrets masked.
  const [typed, setTyped] = useState<FormTexts>({});
  const [trusted, setTrusted] = useState(0);
  const changed = fields.filter(({ name }) => name in typed);
  const changes = Object.fromEntries(
    changed.map((field) => [field.name, fieldValue(field, typed[field.name])]),
  );
  const { preview, error } = usePreview(changes, trusted);
  const last: Record<string, unknown> = preview?.values ?? {};
  const textOf = (name: string): string => typed[name] ?? String(last[name] ?? '');
  const change = (name: string, text: string): void =>
    setTyped((old) => ({
      ...old,
      ...(name === 'provider' && { model: '', agentCommand: '' }),
      [name]: text,
    }));
  return (
    <FormDialog
      title="Start a run"
      submit="Start the run"
      action="start"
      input={changes}
      wide
      disabled={!preview || preview.untrusted.length > 0}
      fields={fields}
      onClose={onClose}
    >
      <div class="fields">
        {fields
          .filter(({ name }) => name !== 'agentCommand' || textOf('provider') === 'command')
          .map((field) => (
            <Field
              key={field.name}
              field={field}
              text={textOf(field.name)}
              onChange={(text) => change(field.name, text)}
            />
          ))}
      </div>
      {error ? (
        <Problem message={withLabels(error.message, fields)} next="" />
      ) : (
        preview && <Preview preview={preview} onTrust={() => setTrusted(trusted + 1)} />
      )}
    </FormDialog>
  );
}

export function StartButton({
  label,
  primary,
  asksForPlan,
}: {
  label: string;
  primary?: boolean;
  asksForPlan?: boolean;
}) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={primary ? 'primary' : ''} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <StartDialog fields={asksForPlan ? [PLAN, ...FIELDS] : FIELDS} onClose={() => setOpen(false)} />
      )}
    </>
  );
}
