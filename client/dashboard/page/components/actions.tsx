import { type ComponentChildren, createContext } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { PageAction } from '../../server/api.ts';
import { call, type RequestError } from '../data/requests.ts';
import { currentRoute } from '../route.tsx';

/** A notice with a next step is an error, and stays until it is dismissed. */
export type Notice = { message: string; next?: string };
export const Notices = createContext<(notice: Notice) => void>(() => {});

/** `act` performs the action on the run that the page shows, and returns whether it succeeded. */
export function useAction(
  name: PageAction,
  onError?: (error: RequestError) => void,
): [busy: boolean, act: (body: object) => Promise<boolean>] {
  const notify = useContext(Notices);
  const [busy, setBusy] = useState(false);
  const act = async (body: object): Promise<boolean> => {
    if (busy) return false;
    setBusy(true);
    try {
      notify(await call<Notice>(name, { run: currentRoute().run }, { body }));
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

export interface ActionProps {
  action: PageAction;
  input?: object;
  primary?: boolean;
  children: ComponentChildren;
}

export function Button({
  action,
  input = {},
  primary,
  title,
  onDone,
  children,
}: ActionProps & { title?: string; onDone?(): void }) {
  const [busy, act] = useAction(action);
  return (
    <button
      type="button"
      class={primary ? 'primary' : ''}
      title={title}
      aria-busy={busy}
      onClick={() => act(input).then(onDone)}
    >
      {children}
    </button>
  );
}
