import { useEffect, useState } from 'preact/hooks';

/** A request that the server has refused, or that has not reached it. */
export class RequestError extends Error {
  constructor(
    message: string,
    readonly next: string,
  ) {
    super(message);
  }
}

interface ServerReply {
  ok: boolean;
  body: unknown;
}

declare const acquireVsCodeApi: undefined | (() => { postMessage(message: unknown): void });

/** In an editor's panel, the extension passes requests on, as the server may be on another machine. */
function throughEditor(editor: {
  postMessage(message: unknown): void;
}): (path: string, body?: unknown) => Promise<ServerReply> {
  const waiting = new Map<string, (reply: ServerReply) => void>();
  addEventListener('message', ({ data }) => {
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  });
  return (path, body) =>
    new Promise((resolve) => {
      // A reply may be for the page that was here before.
      const id = crypto.randomUUID();
      waiting.set(id, resolve);
      editor.postMessage({ id, path, body });
    });
}

async function direct(path: string, body?: unknown, signal?: AbortSignal): Promise<ServerReply> {
  const token = new URLSearchParams(location.search).get('token');
  try {
    const response = await fetch(`${path}&token=${token}`, {
      signal,
      ...(body !== undefined && { method: 'POST', body: JSON.stringify(body) }),
    });
    return { ok: response.ok, body: await response.json() };
  } catch {
    return {
      ok: false,
      body: {
        message: 'ralph does not answer.',
        next: 'Any run goes on. Start `ralph ui` again, and open its new address.',
      },
    };
  }
}

const send: typeof direct =
  typeof acquireVsCodeApi === 'function' ? throughEditor(acquireVsCodeApi()) : direct;

export async function call<Result>(
  name: string,
  query: Record<string, string | number | undefined>,
  { body, signal }: { body?: unknown; signal?: AbortSignal } = {},
): Promise<Result> {
  const given = Object.entries(query).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  const reply = await send(`api/${name}?${new URLSearchParams(given)}`, body, signal);
  if (reply.ok) return reply.body as Result;
  const { message, next } = reply.body as RequestError;
  throw new RequestError(message, next);
}

/** Asks again when `version` changes, and keeps the last answer to the same question meanwhile. */
export function useRequest<Result>(
  name: string,
  query: Parameters<typeof call>[1],
  version: unknown = 0,
): { value?: Result; error?: RequestError } {
  const key = JSON.stringify([name, query]);
  const [answer, setAnswer] = useState<{ key: string; value?: Result; error?: RequestError }>({ key });
  useEffect(() => {
    let wanted = true;
    const [asked, about] = JSON.parse(key);
    call<Result>(asked, about).then(
      (value) => wanted && setAnswer({ key, value }),
      (error) => wanted && setAnswer({ key, error }),
    );
    return () => {
      wanted = false;
    };
  }, [key, version]);
  return answer.key === key ? answer : {};
}
