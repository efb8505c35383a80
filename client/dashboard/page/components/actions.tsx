import { type ComponentChildren, createContext } from 'preact';
import { useContext, useId, useRef, useState } from 'preact/hooks';
import type { ActionName } from '../../../api/actions.ts';
import { call, type RequestError } from '../data/requests.ts';
import { Problem } from './basic.tsx';

export type Notice = { message: string; next?: string };
export const Notices = createContext<(notice: Notice) => void>(() => {});

function useAction(
  name: ActionName,
  onError?: (error: RequestError) => void,
): [busy: boolean, act: (body: object) => Promise<boolean>] {
  const notify = useContext(Notices);
  const [busy, setBusy] = useState(false);
  const act = async (body: object): Promise<boolean> => {
    setBusy(true);
    try {
      notify(await call<Notice>(name, {}, { body }));
      return true;
    } catch (error) {
      (onError ?? notify)(error as RequestError);
      return false;
    } finally {
      setBusy(false);
    }
  };
  return [busy, act];
}

interface ActionProps {
  action: ActionName;
  input?: object;
  primary?: boolean;
  children: ComponentChildren;
}

export function Button({ action, input = {}, primary, children }: ActionProps) {
  const [busy, act] = useAction(action);
  return (
    <button
      type="button"
      class={primary ? 'primary' : ''}
      aria-busy={busy}
      onClick={() => busy || act(input)}
    >
      {children}
    </button>
  );
}

export interface FormField {
  name: string;
  label: string;
  kind?: 'long' | 'number' | 'list' | 'checkbox';
  required?: boolean;
}

const read = ({ kind }: FormField, text: string): unknown =>
  kind === 'checkbox'
    ? true
    : kind === 'number'
      ? Number(text)
      : kind === 'list'
        ? text.split(/\s*,\s*/)
        : text;

/** A button that opens a form, and performs the action with the form's values. */
export function FormButton({
  action,
  input = {},
  primary,
  children,
  title,
  submit,
  fields,
}: ActionProps & { title: string; submit: string; fields: FormField[] }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [error, setError] = useState<RequestError>();
  const [busy, act] = useAction(action, setError);
  const onSubmit = async (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const values = fields.flatMap((field) => {
      const text = String(new FormData(form).get(field.name) ?? '').trim();
      return text ? [[field.name, read(field, text)]] : [];
    });
    setError(undefined);
    if (busy || !(await act({ ...input, ...Object.fromEntries(values) }))) return;
    form.reset();
    dialog.current?.close();
  };
  return (
    <>
      <button type="button" class={primary ? 'primary' : ''} onClick={() => dialog.current?.showModal()}>
        {children}
      </button>
      <dialog ref={dialog} aria-label={title}>
        <form onSubmit={onSubmit}>
          <h2>{title}</h2>
          {fields.map(({ name, label, kind, required }) => (
            <label key={name} for={id + name}>
              {label}
              {kind === 'long' ? (
                <textarea id={id + name} name={name} rows={4} required={required} />
              ) : kind === 'number' ? (
                <input id={id + name} name={name} type="number" min={1} />
              ) : kind === 'checkbox' ? (
                <input id={id + name} name={name} type="checkbox" />
              ) : (
                <input id={id + name} name={name} required={required} />
              )}
            </label>
          ))}
          {error && <Problem message={error.message} next={error.next} />}
          <div class="buttons">
            <button type="submit" class="primary" aria-busy={busy}>
              {busy ? 'Working…' : submit}
            </button>
            <button type="button" onClick={() => dialog.current?.close()}>
              Close
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
