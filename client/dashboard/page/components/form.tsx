import type { ComponentChildren } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import type { PageAction } from '../../server/api.ts';
import type { RequestError } from '../data/requests.ts';
import { type ActionProps, useAction } from './actions.tsx';
import { Problem } from './basic.tsx';

export interface FormField {
  name: string;
  label: string;
  kind?: 'long' | 'count' | 'amount' | 'duration' | 'list';
  /** Makes the field a list to choose from. Each entry is a value and its label. */
  choices?: [string, string][];
  required?: boolean;
  placeholder?: string;
  max?: number;
  /** Takes a whole row of a form with columns. */
  wide?: boolean;
}

export type FormTexts = Record<string, string>;

const INPUTS = {
  count: { type: 'number', min: 1 },
  amount: { type: 'number', min: 0.01, step: 'any' },
  duration: { pattern: String.raw`\d+(\.\d+)? ?(s|m|h|d)`, title: 'A time with a unit, such as 30m or 8h' },
  list: {},
} as const;

/** What to send for a field's text. Null if it is empty. */
export function fieldValue({ kind }: FormField, given = ''): unknown {
  const text = given.trim();
  if (!text) return null;
  if (kind === 'list') return text.split(/\s*,\s*/).filter(Boolean);
  return kind === 'count' || kind === 'amount' ? Number(text) : text;
}

/** The server names a value by its key. The reader knows it by its field's label. */
export const withLabels = (message: string, fields: readonly FormField[]): string =>
  message.replace(/The value of (\w+) was refused\./g, (whole, key) => {
    const field = fields.find(({ name }) => name === key);
    return field ? `“${field.label}” is not valid.` : whole;
  });

export function Field({
  field,
  text = '',
  onChange,
}: {
  field: FormField;
  text?: string;
  onChange(text: string): void;
}) {
  const id = useId();
  const { label, kind, choices, required, placeholder, max, wide } = field;
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void =>
    onChange(currentTarget.value);
  const common = { id, required, value: text, onInput };
  return (
    <div class={wide ? 'field wide' : 'field'}>
      <label for={id}>{label}</label>
      {choices ? (
        <select {...common}>
          {choices.map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      ) : kind === 'long' ? (
        <textarea {...common} placeholder={placeholder} rows={4} />
      ) : (
        <input {...common} placeholder={placeholder} max={max} {...(kind && INPUTS[kind])} />
      )}
    </div>
  );
}

interface DialogProps {
  title: string;
  submit: string;
  action: PageAction;
  input: object;
  fields: readonly FormField[];
  wide?: boolean;
  disabled?: boolean;
  onDone?(): void;
  onClose(): void;
  children: ComponentChildren;
}

/** A form that is open for as long as it is rendered. It closes once its action has succeeded. */
export function FormDialog({
  title,
  submit,
  action,
  input,
  fields,
  wide,
  disabled,
  onDone,
  onClose,
  children,
}: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [error, setError] = useState<RequestError>();
  const [busy, act] = useAction(action, setError);
  useEffect(() => dialog.current?.showModal(), []);
  useEffect(() => setError(undefined), [JSON.stringify(input)]);
  const onSubmit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    setError(undefined);
    if (!(await act(input))) return;
    onDone?.();
    dialog.current?.close();
  };
  return (
    <dialog ref={dialog} class={wide ? 'wide' : ''} aria-label={title} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <h2>{title}</h2>
        {children}
        {error && <Problem message={withLabels(error.message, fields)} next={error.next} />}
        <div class="buttons">
          <button type="submit" class="primary" aria-busy={busy} disabled={disabled}>
            {busy ? 'Working…' : submit}
          </button>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface FormButtonProps extends ActionProps {
  title: string;
  submit: string;
  /** Says what the action will do. */
  about?: ComponentChildren;
  fields?: FormField[];
  onDone?(): void;
}

/** A button that asks first, and then performs the action with the form's values. What was typed outlasts Cancel. */
export function FormButton({
  input,
  primary,
  children,
  about,
  fields = [],
  onDone,
  ...dialog
}: FormButtonProps) {
  const [open, setOpen] = useState(false);
  const [texts, setTexts] = useState<FormTexts>({});
  const finish = (): void => {
    setTexts({});
    onDone?.();
  };
  const values = fields.map((field) => [field.name, fieldValue(field, texts[field.name]) ?? undefined]);
  return (
    <>
      <button type="button" class={primary ? 'primary' : ''} onClick={() => setOpen(true)}>
        {children}
      </button>
      {open && (
        <FormDialog
          {...dialog}
          input={{ ...input, ...Object.fromEntries(values) }}
          fields={fields}
          onClose={() => setOpen(false)}
          onDone={finish}
        >
          {about && <p class="dim lines">{about}</p>}
          {fields.map((field) => (
            <Field
              key={field.name}
              field={field}
              text={texts[field.name]}
              onChange={(text) => setTexts((old) => ({ ...old, [field.name]: text }))}
            />
          ))}
        </FormDialog>
      )}
    </>
  );
}
